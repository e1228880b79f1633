"""A user's git settings change neither a snapshot, nor a patch, nor the files that tests see."""

import subprocess
import sys

import pytest

from tests.helpers import git, write

SETTINGS = {
    "no prefix": {".gitconfig": "[diff]\nnoprefix = true\n"},
    "mnemonic prefix": {".gitconfig": "[diff]\nmnemonicPrefix = true\n"},
    "no context": {".gitconfig": "[diff]\ncontext = 0\nrenames = false\n[core]\nabbrev = 20\n"},
    "safe line ends": {".gitconfig": "[core]\nautocrlf = input\nsafecrlf = true\n"},
    "explicit bare repositories": {".gitconfig": "[safe]\nbareRepository = explicit\n"},
    "SHA-256 for new ones": {".gitconfig": "[init]\ndefaultObjectFormat = sha256\n"},
    "attributes": {".config/git/attributes": "*.py text eol=crlf -diff\n"},
}
PROGRAM = """
import asyncio, pathlib, sys
from seatrial.repo.change import Change
from seatrial.repo.git import git
from seatrial.repo.repository import open_repository

async def main(root, out):
    async with open_repository(root) as repo, open_repository(root.as_uri()) as clone:
        await repo.working_tree()
        base = (await clone.at()).tree
        change = Change(base, base.with_files({"src/a.py": b"1\\n2\\n4\\n"}))
        assert await base.apply(change.patch) == change.head
        await git(base.store.folder, "cat-file", "-e", change.head.id)
        await change.head.export(out)
        print(change.patch, change.size, change.added_lines("src/a.py"))
        print((out / "src/a.py").read_bytes())

asyncio.run(main(*map(pathlib.Path, sys.argv[1:])))
"""


@pytest.mark.parametrize("files", SETTINGS.values(), ids=SETTINGS)
def test_they_change_nothing(checkout, tmp_path, monkeypatch, files):
    root = write(checkout({"src/a.py": "1\n2\n3\n"}), {"mixed.txt": b"1\r\n2\n"})
    git(root, "add", "--intent-to-add", "mixed.txt")

    def seen(home):
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
        argv = [sys.executable, "-c", PROGRAM, root, home / "out"]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert seen(write(tmp_path / "theirs", files)) == seen(write(tmp_path / "plain", {}))
