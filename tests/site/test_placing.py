import pytest

from seatrial.core.errors import UsageError
from seatrial.site.placing import ensure_free, folder_of
from tests.helpers import commit, write


@pytest.mark.parametrize(
    ("text", "prefix"),
    [("site", "site/"), (" ./web\\my site/ ", "web/my site/"), (".", ""), ("/", "")],
)
def test_a_folder_as_people_type_it(text, prefix):
    assert folder_of(text) == prefix


@pytest.mark.parametrize("text", ["..", "a/../b", ".git", "a/.Git/b", ".git.", "a\nb", "C:/site"])
def test_what_is_no_folder_of_a_repository(text):
    with pytest.raises(UsageError, match="not a folder within"):
        folder_of(text)


async def test_only_a_regular_file_is_replaced_and_only_when_asked(tmp_path, opened):
    root = write(tmp_path / "repo", {"web/index.html": "Ours.", "old/index.html/a": "", "file": ""})
    (root / "link").symlink_to("web")
    tree = (await (await opened(commit(root))).at()).tree
    ensure_free(tree, ["web/new.html", "site/index.html"], overwrite=False)
    ensure_free(tree, ["web/index.html"], overwrite=True)
    with pytest.raises(UsageError, match="already has web/index"):
        ensure_free(tree, ["web/index.html"], overwrite=False)
    for folder, said in (("link", "symbolic link"), ("old", "is a folder"), ("file", "is a file")):
        with pytest.raises(UsageError, match=said):
            ensure_free(tree, [f"{folder}/index.html"], overwrite=True)
