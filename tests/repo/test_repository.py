import hashlib

import pytest

from seatrial.core.errors import UsageError
from seatrial.repo import edit
from seatrial.repo.change import Change
from seatrial.repo.contents import Contents
from tests.helpers import commit, git, state, write

ODD = ["src/größe neu.py", "app/[k].py", "app/k.py", "-n.py"]


async def test_a_snapshot_holds_dirty_work_and_touches_nothing(checkout, opened, monkeypatch):
    root = checkout({"staged": "1", "unstaged": "1", "deleted": "1", ".gitignore": "ignored\n"})
    git(write(root, {"staged": "0"}), "stash")
    git(write(root, {"staged": "2"}), "add", "staged")
    write(root, {"unstaged": "2", "deleted": None, "new": "2", "ignored": "2", ".env": "A=1"})
    write(root, {"node_modules/a/index.js": "", "notes.txt": "ghp_" + "a1" * 18})
    hook = write(root, {".git/hooks/post-index-change": "#!/bin/sh\ntouch hooked\n"})
    (hook / ".git/hooks/post-index-change").chmod(0o755)
    before = state(root)
    monkeypatch.setenv("GIT_INDEX_FILE", str(root / "inherited"))
    snapshot = await (await opened(root)).working_tree()
    assert snapshot.uncommitted.paths == ("deleted", "new", "staged", "unstaged")
    assert snapshot.left_out == (".env", "notes.txt")
    assert state(root) == before


async def test_odd_names_are_listed_edited_and_applied(checkout, opened):
    root = checkout(dict.fromkeys(ODD, "x = 1\n"), "my répo")
    repo = await opened(root / "app")
    base = (await repo.working_tree()).tree
    assert (sorted(base.files), repo.checkout, repo.start) == (sorted(ODD), root, "app")
    head = base.with_files({name: b"x = 2\n" for name in ODD if name != "app/k.py"})
    await repo.apply(Change(base, head))
    assert (await repo.working_tree()).tree == head


async def test_applying_refuses_files_that_changed_meanwhile(checkout, opened):
    root = checkout({"a": "1\n" * 20, "b": "1\n"})
    repo = await opened(root)
    base = (await repo.working_tree()).tree
    change = Change(base, base.with_files({"a": b"2\n" + b"1\n" * 19, "b": b"2\n"}))
    before = state(write(root, {"a": "1\n" * 20 + "mine\n"}))
    with pytest.raises(UsageError, match="changed since: a"):
        await repo.apply(change)
    assert state(root) == before


async def test_the_default_branch_is_the_remotes_head(checkout, opened, tmp_path):
    remote = checkout({"a": "1"})
    git(remote, "branch", "-m", "trunk")
    git(remote, "branch", "rel/2")
    git(tmp_path, "clone", "-q", remote, "clone")
    git(tmp_path / "clone", "switch", "-qc", "main")
    repo = await opened(commit(write(tmp_path / "clone", {"a": "2"})))
    fork = await repo.fork_point()
    assert (fork.name, fork.tree.read("a")) == ("origin/trunk", b"1")
    assert (await repo.at("rel/2")).name == "origin/rel/2"


async def test_a_shallow_clone_with_no_merge_base_is_an_error(checkout, opened, tmp_path):
    remote = checkout({"a": "1"})
    git(remote, "switch", "-qc", "topic")
    git(commit(write(remote, {"b": "1"})), "switch", "-q", "main")
    commit(write(remote, {"c": "1"}))
    flags = "-q", "--depth=1", "--no-single-branch", "--branch=topic"
    git(tmp_path, "clone", *flags, remote.as_uri(), "shallow")
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        await (await opened(tmp_path / "shallow")).fork_point()


async def test_a_url_is_cloned_once_and_kept_up_to_date(checkout, opened):
    remote = checkout({"a": "1"})
    git(remote, "branch", "-m", "trunk")
    assert (await (await opened(remote.as_uri())).working_tree()).name == "trunk"
    commit(write(remote, {"a": "2"}))
    assert (await (await opened(remote.as_uri())).working_tree()).tree.read("a") == b"2"


async def test_a_submodule_is_seen_by_tests_and_never_edited(checkout, opened, tmp_path):
    library, root = checkout({"lib.py": "x = 1\n"}, "library"), checkout({"m.py": ""})
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")
    repo = await opened(commit(root))
    tree = (await repo.working_tree()).tree
    assert "vendor/lib" not in tree.files
    assert (await Contents.gather(repo, tree, ())).of(tree).read("vendor/lib/lib.py") == b"x = 1\n"
    with pytest.raises(UsageError, match="in the submodule vendor/lib"):
        edit.write(tree, "vendor/lib/lib.py", "")

    git(tmp_path, "clone", "-q", root, "unpopulated")
    repo = await opened(tmp_path / "unpopulated")
    snapshot = await repo.working_tree()
    contents = await Contents.gather(repo, snapshot.tree, ())
    assert contents.of(snapshot.tree) == snapshot.tree == tree
    assert "git submodule update" in contents.missing["vendor/lib"]


async def test_large_files_are_filled_in_or_reported_missing(checkout, opened):
    here, away = (hashlib.sha256(data).hexdigest() for data in (b"here", b"away"))
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 4\n".format
    files = {"here.dat": pointer(here), "away.dat": pointer(away)}
    root = checkout({".gitattributes": "*.dat filter=lfs\n", **files})
    write(root, {f".git/lfs/objects/{here[:2]}/{here[2:4]}/{here}": "here"})
    repo = await opened(root)
    snapshot = await repo.at()
    contents = await Contents.gather(repo, snapshot.tree, ())
    assert contents.of(snapshot.tree).read("here.dat") == b"here"
    assert list(contents.missing) == ["away.dat"]


async def test_only_the_checkouts_own_files_can_be_mounted(checkout, opened):
    root = write(checkout({".gitignore": ".env\n"}), {".env": "A=1\n", "../outside": "x"})
    (root / "link").symlink_to("../outside")
    repo = await opened(root)
    tree = (await repo.at()).tree
    assert (await Contents.gather(repo, tree, [".env"])).mounted[".env"].data == b"A=1\n"
    for name in ("../outside", "link", ".git/config", str(root.parent / "outside")):
        with pytest.raises(UsageError, match="outside the checkout"):
            await Contents.gather(repo, tree, [name])


async def test_files_are_laid_as_a_checkout_has_them(checkout, opened):
    root = checkout({".gitattributes": "*.bat eol=crlf\n", "a.bat": "1\n", "b.txt": "1\n"})
    files = await (await (await opened(root)).at()).tree.checked_out(["a.bat", "b.txt"])
    assert [file.data for file in files.values()] == [b"1\r\n", b"1\n"]
