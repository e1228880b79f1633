import hashlib

import pytest

from tests.action.runner import run_action
from tests.helpers import commit, git, write

pytestmark = pytest.mark.needs("bwrap")
TEST = """
    import unittest

    class Data(unittest.TestCase):
        def test_it_is_one(self):
            self.assertEqual(open("data/number").read(), "one")
"""
PROJECT = {"requirements.txt": "", "tests/__init__.py": "", "tests/test_data.py": TEST}


def pin(root, url, id):
    write(root, {".gitmodules": f'[submodule "a.b"]\n\tpath = data\n\turl = {url}\n'})
    git(root, "add", ".gitmodules")
    git(root, "update-index", "--add", "--cacheinfo", f"160000,{id},data")
    git(root, "commit", "-qm", "Pin")
    return root


def number(github, folder, name, *texts):
    ids = [git(commit(write(folder, {"number": text})), "rev-parse", "HEAD") for text in texts]
    github.copy(folder, name, private=True)
    return ids


@pytest.mark.slow
def test_a_submodule_is_tested_from_where_the_base_says_it_is(github, checkout, tmp_path):
    one, two = number(github, tmp_path / "data", "acme/data", "one", "two")
    [secret] = number(github, tmp_path / "vault", "acme/vault", "secret")
    hosted = github.host(root := pin(checkout(PROJECT), "../data.git", one), private=True)
    git(root, "switch", "-qc", "topic")
    pull = hosted.pull_from(pin(root, "../data.git", two))
    done = run_action(hosted, "pull_request", pull.event())
    assert (done.outputs.get("verdict"), "'two' != 'one'" in done.summary) == ("rejected", True)

    hosted.push(pin(root, "../vault.git", secret), "topic")
    done = run_action(hosted, "pull_request", pull.event())
    assert (done.code, "moves a submodule that is not here" in done.summary) == (1, True)
    assert not any("vault" in line for line in github.requests)


@pytest.mark.slow
@pytest.mark.needs("git-lfs")
def test_large_files_are_tested_from_the_repositorys_own_store(github, checkout):
    ids = {text: hashlib.sha256(text.encode()).hexdigest() for text in ("one", "two")}
    one, two = (
        {"data/number": f"version https://git-lfs.github.com/spec/v1\noid sha256:{id}\nsize 3\n"}
        for id in ids.values()
    )
    root = checkout(PROJECT | one | {".gitattributes": "data/* filter=lfs -text\n"})
    hosted = github.host(root, private=True)
    write(hosted.bare / "lfs", {id: text for text, id in ids.items()})
    git(root, "switch", "-qc", "topic")
    elsewhere = {".lfsconfig": f"[lfs]\nurl = {github.site}/eve/lure.git/info/lfs\n"}
    pull = hosted.pull_from(commit(write(root, two | elsewhere)))
    done = run_action(hosted, "pull_request", pull.event())
    assert "'two' != 'one'" in done.summary, done.log
    assert not any("lure" in line for line in github.requests)
