"""A user who has a copy of the source and uv, and nothing of the checkout's environment."""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.helpers import commit, git

CHECKOUT = Path(__file__).parents[2]
AS_USER = ["sh", CHECKOUT / "scripts/as-ordinary-user.sh"] if os.geteuid() == 0 else []
UNSET = ("VIRTUAL_ENV", "PYTHONPATH", "CLAUDE_CONFIG_DIR")
UNSET += ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


@dataclass
class User:
    home: Path

    def argv(self, *command, tools="none"):
        """`tools` is the environment whose programs come first on the PATH."""
        path = f"PATH={self.home / tools}/bin:{os.environ['PATH']}"
        unset = (f"-u{name}" for name in UNSET)
        return [*AS_USER, "env", *unset, f"HOME={self.home}", path, *command]

    def run(self, *command, tools="none", cwd=".", code=0):
        argv, cwd = self.argv(*command, tools=tools), self.home / cwd
        done = subprocess.run(
            argv, cwd=cwd, input="", capture_output=True, text=True, timeout=600, check=False
        )
        assert done.returncode == code, f"{command}\n{done.stdout}\n{done.stderr}"
        return done

    def install(self, name, requirement):
        """Its dependencies are resolved afresh, as the user's cache starts empty."""
        self.run(find_uv_bin(), "venv", "--python", Path(sys.executable).resolve(), name)
        self.run(find_uv_bin(), "pip", "install", "--python", name, requirement)
        return self.home / name


@pytest.fixture(scope="session")
def user():
    # Not under pytest's own folder, which only its user can enter.
    with tempfile.TemporaryDirectory(prefix="install-") as folder:
        home = Path(folder)
        for name in git(CHECKOUT, "ls-files", "-zco", "--exclude-standard").split("\0"):
            if (CHECKOUT / name).is_file() and not name.startswith("tests/"):
                (home / "source" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, home / "source" / name)
        examples = shutil.copytree(commit(home / "source") / "examples", home / "examples")
        shutil.copy(CHECKOUT / "tests/site/brands/fern.txt", examples / "brief.txt")
        commit(examples / "signup"), commit(examples / "drift")
        if AS_USER:
            owner = subprocess.check_output([*AS_USER, "id", "-un"], cwd="/", text=True).strip()
            subprocess.run(["chown", "-R", f"{owner}:", home], check=True)
        yield User(home)
