import asyncio
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.core.errors import UsageError
from seatrial.repo.change import Change
from seatrial.repo.patches import outcomes
from seatrial.repo.tree import Entry, Store
from tests.helpers import commit, git, write

NAMES = "a", "größe neu.py", "app/[k].py", "-n", "a b", 'd/"q"\t.txt', "e", "e/f"
LINES = b"x\n", b"y\r\n", b"\n", b"\xf6\n", b"-- a\n", b"++ b\n", b"@@ -1 +1 @@\n", b"\\ No\n", b"z"
texts = st.lists(st.sampled_from(LINES), max_size=8).map(b"".join)
files = st.tuples(texts | st.binary(max_size=8), st.sampled_from([0o100644, 0o100755]))
trees = st.dictionaries(st.sampled_from(NAMES), files).filter(lambda x: not {"e", "e/f"} <= set(x))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store(tmp_path_factory.mktemp("store"))


def tree(store, files):
    blob = store.objects.create_blob
    entries = {path: Entry(mode, str(blob(data))) for path, (data, mode) in files.items()}
    return store.empty().with_entries(entries)


@settings(max_examples=40)
@given(trees, trees)
def test_a_patch_gives_back_its_change(store, old, new):
    change = Change(tree(store, old), tree(store, new))
    assert set(change.paths) == {path for path in old | new if old.get(path) != new.get(path)}
    assert not change or asyncio.run(change.base.apply(change.patch)) == change.head


@given(trees, trees)
def test_what_a_patch_leaves_is_in_its_head(store, old, new):
    change = Change(tree(store, old), tree(store, new))
    found = list(outcomes(change.patch))
    assert all(path not in new if text is None else text in new[path][0] for path, text in found)
    edited = {p for p, (x, _) in new.items() if x.isalpha() and p not in old}
    assert edited <= {path for path, _ in found}


@given(texts, texts)
def test_a_line_that_was_not_added_was_there_before(store, old, new):
    change = Change(*(store.empty().with_files({"f": data}) for data in (old, new)))
    before, after = (re.findall(rb"[^\n]*\n|[^\n]+", data) for data in (old, new))
    added, rest = change.added_lines("f"), iter(before)
    assert all(line in rest for number, line in enumerate(after, 1) if number not in added)
    assert all(text == after[n - 1].decode(errors="replace") for n, text in added.items())


SAVED = {
    "as it is": lambda patch: patch,
    "with a byte-order mark": lambda patch: b"\xef\xbb\xbf" + patch,
    "with CRLF": lambda patch: patch.replace(b"\n", b"\r\n"),
    "with its lines trimmed": lambda patch: re.sub(rb" +\n", b"\n", patch),
    "with no last line end": lambda patch: patch.removesuffix(b"\n"),
    "in a code fence": lambda patch: b"```diff\n" + patch + b"```\n",
}
MADE = (
    "diff HEAD~",
    "diff HEAD~ --no-prefix",
    "diff HEAD~ --color=always",
    "-c diff.mnemonicPrefix=true diff HEAD~",
    "format-patch -1 --stdout",
    "show",
)


async def test_a_patch_applies_however_it_was_made_and_saved(checkout, opened):
    root = checkout({"src/a.py": "1\n\n2\n", "d/b": "1\n", "old/name": "same\n"})
    moved = {"old/name": None, "new/name": "same\n"}
    commit(write(root, {"src/a.py": "1\n\n3\n", "d/b": None, "tests/größe neu.py": "2\n"} | moved))
    repo = await opened(root)
    base, head = (await repo.at("HEAD~")).tree, (await repo.at()).tree
    for command in MADE:
        patch = git(root, *command.split()).encode() + b"\n"
        for name, saved in SAVED.items() if "color" not in command else [("", bytes)]:
            assert await base.apply(saved(patch)) == head, (command, name)
    with pytest.raises(UsageError, match="does not apply"):
        await head.apply(patch)
