import html
import re

import pygit2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.server.pages import diff
from tests.helpers import git, write


def patch_of(old, new, path="a.py"):
    return pygit2.Patch.create_from(old, new, old_as_path=path, new_as_path=path).data


def text_of(line):
    return html.unescape(re.sub(r'<span class="\w">|</span>', "", line.html))


def changed(patch):
    (file,) = diff.read(patch).files
    return [text_of(line) for line in file.lines if line.kind in ("add", "del")]


def test_lines_are_numbered_and_coloured():
    shown = diff.read(patch_of(b"a = 1\nb = 2\n", b"a = 1\nif b:\n    b = 'x'\n"))
    (file,) = shown.files
    rows = [(line.kind, line.old, line.new) for line in file.lines]
    assert rows == [("hunk", 0, 0), ("same", 1, 1), ("del", 2, 0), ("add", 0, 2), ("add", 0, 3)]
    assert file.lines[3].html == '<span class="k">if</span> b:'
    assert (shown.added, shown.deleted, shown.whole) == (2, 1, True)


@pytest.mark.parametrize("suffix", [each.split()[0] for each in diff.LANGUAGES.values()] + [".x"])
@given(line=st.text("<>&\"'`/\\#*{}$=: \tab1é", max_size=40))
def test_colouring_changes_no_character_and_lets_no_markup_in(suffix, line):
    (file,) = diff.read(patch_of(b"", f"{line}\n".encode(), f"a{suffix}")).files
    assert text_of(file.lines[1]) == line
    assert "<" not in re.sub(r'<span class="\w">|</span>', "", file.lines[1].html)


def test_what_would_be_invisible_is_shown():
    assert changed(patch_of(b"", "ok = '\u202eab'\n".encode())) == ["ok = '⟨U+202E⟩ab'"]
    assert changed(patch_of(b"", b"city = 'K\xf6ln'\n")) == ["city = 'K\\xf6ln'"]
    assert changed(patch_of(b"a\n", b"a\r\n")) == ["a", "a⟨U+000D⟩"]
    assert changed(patch_of(b"a\r\n", b"b\r\n")) == ["a", "b"]
    (file,) = diff.read(patch_of(b"a\n", b"a")).files
    assert "No newline" in file.lines[-1].html


def test_changes_other_than_to_lines_are_named(checkout):
    root = checkout({"gone.py": "a\n", "run.sh": "b\n", "old.py": "c\n" * 9, "was.sh": "d\n"})
    (root / "was.sh").chmod(0o755)
    git(root, "commit", "-qam", "Executable")
    write(root, {"gone.py": None, "old.py": None, "größe neu.py": "c\n" * 9, "x.png": b"\0\1"})
    (root / "run.sh").chmod(0o755)
    (root / "was.sh").chmod(0o644)
    (root / "link").symlink_to("run.sh")
    git(root, "add", "-A")
    shown = diff.read(f"{git(root, 'diff', '--cached', '--binary')}\n\n".encode())
    assert {each.path: each.remarks for each in shown.files} == {
        "gone.py": ["deleted"],
        "größe neu.py": ["was old.py"],
        "link": ["new", "symbolic link"],
        "run.sh": ["executable"],
        "was.sh": ["no longer executable"],
        "x.png": ["new", "binary"],
    }
    assert not shown.whole


@pytest.mark.parametrize("name", ["a b.py", "x b/y.py", "größe neu.py", 'a "b".py'])
@pytest.mark.parametrize("content", [b"", b"\0", b"diff --git a/x b/x\n@@ -1 +1 @@\n++ x\n"])
def test_odd_names_and_contents_are_one_file(checkout, name, content):
    root = write(checkout({}), {name: content})
    git(root, "add", "-A")
    shown = diff.read(git(root, "diff", "--cached", "--binary").encode())
    assert [each.path for each in shown.files] == [name]
    assert (shown.added, shown.deleted) == (content.count(b"\n"), 0)


@pytest.mark.parametrize(
    ("patch", "whole"),
    [
        (patch_of(b"", b"total = price(items, 3)\n" * diff.MOST_LINES), True),
        (patch_of(b"", b"x\n" * 200_000), False),
        (patch_of(b"", b"x" * 1_000_000), False),
        (patch_of(b"", (b"x" * 1_999 + b"\n") * 2_000), False),
        (b"".join(patch_of(b"a\n", b"b\n", f"{n}.py") for n in range(1_000)), False),
        (b"not a diff", False),
    ],
    ids=["at the limit", "lines", "one line", "wide lines", "files", "no diff"],
)
def test_a_large_diff_is_bounded_and_says_whether_it_is_whole(patch, whole):
    shown = diff.read(patch)
    lines = [line for file in shown.files for line in file.lines]
    assert shown.whole == whole
    assert len(lines) <= diff.MOST_LINES + 1 and len(shown.files) <= diff.MOST_FILES
    assert sum(len(line.html) for line in lines) < 600_000


def test_names_that_differ_only_by_what_cannot_be_seen_are_told_apart():
    patch = "diff --git a/x.js b/x.js\n@@ -0,0 +1 @@\n+a\u3164 a\ufe01 a\U000e0100\n"
    line = diff.read(patch.encode()).files[0].lines[1].html.striptags()
    assert line == "a⟨U+3164⟩ a⟨U+FE01⟩ a⟨U+E0100⟩"
