"""Commands whose libraries are not part of the plain install."""

import json
import shlex
from importlib.metadata import distribution
from importlib.util import find_spec

from seatrial.core.errors import CannotRun


def require(extra: str, module: str) -> None:
    """Stop with the command that adds `extra`, unless its `module` is there."""
    if not find_spec(module):
        wanted = shlex.quote(f"seatrial[{extra}] @ {_source()}")
        hint = f"Add it with `uv tool install --reinstall {wanted}`, or with `pip install`."
        raise CannotRun(f"This command needs Seatrial's `{extra}` extra.", hint)


def _source() -> str:
    """Where this copy came from. By its bare name, an index could give another's package."""
    origin = json.loads(distribution("seatrial").read_text("direct_url.json") or "{}")
    url: str = origin.get("url", "file:///PATH/OF/ITS/CLONE")
    return f"git+{url}@{origin['vcs_info']['commit_id']}" if "vcs_info" in origin else url
