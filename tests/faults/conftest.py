import shutil

import pytest

from tests.fake_github import github  # noqa: F401
from tests.fix.conftest import _maths, root, serve  # noqa: F401
from tests.helpers import EXAMPLES, commit


@pytest.fixture
def own_cache(monkeypatch, tmp_path, _private_home):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/seatrial"


@pytest.fixture
def drifted(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return commit(shutil.copytree(EXAMPLES / "drift", tmp_path / "drift", ignore=ignore))
