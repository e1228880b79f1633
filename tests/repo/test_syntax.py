import pytest

from seatrial.repo import edit, syntax

SOURCES = {
    "a.py": "N = 1\nclass A:\n    @property\n    def f(self):\n        def inner(): x = 1\n",
    "a.ts": "const N = 1;\nclass A { f() { const inner = () => 1 } }",
    "a.js": "(function () { var N = 1; const A = class { f = () => 1 } })();",
    "a.go": "package a\nconst N = 1\ntype A struct{}\nfunc (a *A) f() { x := 1 }",
    "a.rs": "const N: u8 = 1;\nimpl A { fn f(&self) { fn inner() {} } }",
}


@pytest.mark.parametrize("path", SOURCES)
def test_definitions_have_one_shape_in_every_language(path):
    found = [(each.kind, each.name) for each in syntax.definitions(path, SOURCES[path].encode())]
    assert found == [("variable", ("N",)), ("type", ("A",)), ("function", ("A", "f"))]


def test_offsets_hold_after_a_mark_an_emoji_and_a_legacy_byte():
    data = b"\xef\xbb\xbfa = '" + "😀".encode() + b"\xf6'\r\ndef f(): return 1\r\n"
    body = syntax.definitions("a.py", data)[-1].body
    assert edit.splice(data, [(*syntax.span(body), "pass")]) == data.replace(b"return 1", b"pass")


def test_layout_is_no_change_but_indentation_is():
    one, same, other = (
        syntax.parse("a.py", text.encode())
        for text in (
            "if a:\n  b(1)\nc()",
            "if a:  # why\r\n\tb( 1 )\r\nc()",
            "if a:\n  b(1)\n  c()",
        )
    )
    assert syntax.same(one, same)
    assert not syntax.same(one, other)


def test_long_runs_of_comments_move_nothing_and_strings_keep_theirs():
    comments = "# é\r\n" * 300
    code = f'A = """\n{comments}"""\n{comments}def f():\n    return 1  # one\n'
    text, function = syntax.definitions("a.py", code.encode())
    assert comments in text.node.text()
    assert (function.line, syntax.span(function.node)[0]) == (603, code.index("def f"))
