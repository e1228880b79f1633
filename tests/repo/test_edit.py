import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.core.errors import UsageError
from seatrial.repo import edit
from seatrial.repo.change import Change
from seatrial.repo.tree import Store
from tests.helpers import commit, git

BOM = b"\xef\xbb\xbf"


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store")).empty()


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a=1\nb=2\n", "a=1\nb=2", "a=1\nb=5", b"a=1\nb=5\n"),
        (b"a=1\r\nb=2\r\n", "a=1\nb=2", "a=1\nb=5", b"a=1\r\nb=5\r\n"),
        (b"a=1\r\nb=2\nc=3\r\n", "a=1\nb=2", "a=1\nb=5", b"a=1\r\nb=5\nc=3\r\n"),
        (b"a=1\r\nb=2\r\n", "a=1", "a=1\nz=0", b"a=1\r\nz=0\r\nb=2\r\n"),
        (BOM + b"RATE = 3\n", "RATE = 3", "RATE = 4", BOM + b"RATE = 4\n"),
        (b"C = 'K\xf6ln'\nN = 1\n", "N = 1", "N = 2", b"C = 'K\xf6ln'\nN = 2\n"),
        (b"C = 'K\xf6ln'\n", "C = 'K\ufffdln'", "D = 'K\ufffdln'", b"D = 'K\xf6ln'\n"),
        (b"V = 1\nshow:\n\t@echo $(V)\n", "V = 1", "V = 2", b"V = 2\nshow:\n\t@echo $(V)\n"),
        (b"if a:\n\tb()\n", "    b()", "    if c:\n        b()", b"if a:\n\tif c:\n\t\tb()\n"),
        (b"x = 1\ny = 2", "x = 1", "x = 3", b"x = 3\ny = 2"),
        (b"x = 1\ny = 2", "y = 2\n", "y = 3\n", b"x = 1\ny = 3"),
    ],
)
def test_an_edit_changes_only_what_it_names(checkout, empty, data, old, new, expected):
    before = empty.with_files({"f": data})
    after = edit.replace(before, "f", old, new)
    assert after.read("f") == expected
    root = checkout({"f": data})
    git(root, "apply", "--whitespace=nowarn", stdin=Change(before, after).patch)
    assert (root / "f").read_bytes() == expected


lines = st.lists(st.tuples(st.binary(max_size=8), st.sampled_from([b"\n", b"\r\n"])), max_size=5)


@given(lines, lines)
def test_every_other_byte_survives(empty, above, below):
    head, tail = (b"".join(text + end for text, end in part) for part in (above, below))
    tree = empty.with_files({"f": head + b"the old value\n" + tail})
    edited = edit.replace(tree, "f", "the old value", "the new value")
    assert edited.read("f") == head + b"the new value\n" + tail


def test_rewriting_a_file_keeps_its_style(empty):
    tree = edit.write(empty.with_files({"f": BOM + b"a\r\nb\r\n"}), "f", "a\nc\nd\n")
    assert tree.read("f") == BOM + b"a\r\nc\r\nd\r\n"


@pytest.mark.parametrize(("old", "complaint"), [("a", "2 times"), ("z", "not in"), (" ", "empty")])
def test_an_unclear_edit_is_refused(empty, old, complaint):
    with pytest.raises(UsageError, match=complaint):
        edit.replace(empty.with_files({"f": b"a\na\n"}), "f", old, "b")


async def test_links_and_modes_survive_and_nothing_outside_is_reached(checkout, opened):
    root = checkout({"core.py": "x = 1\n", "check.sh": "exit 1\n"})
    (root / "check.sh").chmod(0o755)
    (root / "alias.py").symlink_to("core.py")
    (root / "out.py").symlink_to("../other/x.py")
    (root / "up").symlink_to(root.parent)
    repo = await opened(commit(root))
    base = (await repo.at()).tree
    head = edit.replace(edit.replace(base, "alias.py", "1", "2"), "check.sh", "1", "0")
    await repo.apply(Change(base, head))
    assert (root / "alias.py").is_symlink()
    assert (root / "core.py").read_text() == "x = 2\n"
    assert (root / "check.sh").stat().st_mode & 0o100
    for path in ("out.py", "up/x.py", "../x.py", "/etc/hosts", ".git/config", "a/.GIT/x"):
        with pytest.raises(UsageError, match="inside the repository"):
            edit.write(base, path, "x")


code = st.lists(st.tuples(st.integers(0, 3), st.text("ab=(\\$1é", min_size=1)), min_size=1)


@given(code, st.sampled_from(["\t", "  "]), st.sampled_from(["\n", "\r\n"]), st.data())
def test_an_edit_in_another_indentation_takes_the_files_own(empty, rows, step, end, data):
    def written(rows, step, end):
        return "".join(f"{step * depth}<{n}>{text}{end}" for n, (depth, text) in enumerate(rows))

    at = data.draw(st.integers(0, len(rows) - 1))
    changed = [*rows[:at], (rows[at][0], "changed"), *rows[at + 1 :]]
    tree = empty.with_files({"f": written(rows, step, end).encode()})
    old, new = (written(each, "    ", "\n") for each in (rows, changed))
    assert edit.replace(tree, "f", old, new).read("f") == written(changed, step, end).encode()
