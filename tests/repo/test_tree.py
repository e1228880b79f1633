import pytest

from seatrial.core.errors import UsageError
from seatrial.repo.tree import Store, per_content, per_tree
from tests.helpers import git


def test_files_are_in_gits_order_and_only_files_are_found(tmp_path):
    paths = ["a-b", "a.py", "a/b/c", "a0", "größe"]
    tree = Store(tmp_path).empty().with_files(dict.fromkeys(reversed(paths), b"x"))
    assert list(tree.files) == paths
    assert not any(path in tree for path in ("", "a", "a/", "a//b/c", "a.py/x", "/a0", "a/../a0"))


@pytest.mark.parametrize("name", ["..", ".git", ".GIT", "git~1"])
def test_a_name_that_git_would_not_check_out_is_refused(tmp_path, name):
    store = Store(tmp_path)
    line = f"100644 blob {store.objects.create_blob(b'')}\t{name}\n"
    tree = store.tree(git(tmp_path, "mktree", stdin=line.encode()))
    with pytest.raises(UsageError, match="cannot check out"):
        tree.entry("a")


def test_answers_last_for_one_store(tmp_path):
    asked = []
    size, text = per_tree(lambda tree: asked.append(len(tree.files))), per_content(asked.append)
    for folder in "ab":
        one = Store(tmp_path / folder).empty().with_files({"a": b"x"})
        for tree in (one, one.with_files({"a": b"x"}), one.with_files({"b": b""})):
            size(tree)
            text(tree, "a")
    assert asked == [1, "x", 2] * 2
