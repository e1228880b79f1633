import sys

import pytest

from seatrial.cli import token
from seatrial.core.errors import CannotRun


@pytest.mark.parametrize("command", [token.create, token.link])
def test_without_the_extra_it_says_how_to_get_it(monkeypatch, command):
    monkeypatch.setitem(sys.modules, "dbos", None)
    with pytest.raises(CannotRun, match=r"uv tool install .*seatrial\[server\]"):
        command()
