"""The command line's hints, for someone who has neither its flags nor its files."""

import re

from seatrial.core.errors import MAKE_ROOM
from seatrial.core.paths import config_file

_REWORDED = {
    re.escape(MAKE_ROOM): "Tell the operator, and try again once the worker has room.",
    r", or give `seatrial fix` a larger --max-\w+": "",
    r"the server at \S+": "the model's server",  # the operator's may be on its own network
    r"; `git fetch` if it exists only on the remote": " that is pushed, in a new task",
    r"your Seatrial settings \(.*?\)": "the operator's settings",
    r"Set GH_TOKEN.*|If it is GitHub, set.*": "Connect GitHub under Settings.",
    r", and that `git ls-remote` can read it": ". Connect GitHub under Settings, if it is private",
}
_TERMINAL = re.compile(
    r"(?<![\w-])--(pr|base|repo|config|sandbox|patch|accept|allow|continue|model|max-\w+)\b"
    r"|\bseatrial (doctor|cache|publish|prove)\b|^The change is kept in |^\s*export "
)


def for_users(hint: str) -> str:
    hint = hint.replace(str(config_file()), "the operator's settings")
    for pattern, words in _REWORDED.items():
        hint = re.sub(pattern, words, hint)
    sentences = (re.split(r"(?<=\.) +", line) for line in hint.splitlines())
    lines = (" ".join(x for x in line if not _TERMINAL.search(x)) for line in sentences)
    return "\n".join(filter(None, lines)).strip()
