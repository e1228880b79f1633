"""Keeping secret files from a model whose code the tests run.

That code could print such a file in any encoding, which no mask would catch. So verdicts come from
runs with the real files, and all that a model reads comes from a second run with stand-ins.
"""

import re
from dataclasses import replace

from seatrial.core.secrets import is_secret_file
from seatrial.core.text import decode
from seatrial.proof.gate import Gate
from seatrial.proof.runner import Runner

WITHHELD = "It fails only with the real content of the secret files, so its output is withheld."
DIFFERS = "That run had stand-ins for the secret files. With the real ones, the failure differs."
_SETTING = re.compile(r"^ *((?:export )?[A-Za-z_][\w.-]{0,80} *= *)([^=\s].*?)\s*$", re.MULTILINE)
_HARMLESS = re.compile(r"""["']?(true|false|\d{1,4})["']?""", re.IGNORECASE)


def stand_in(data: bytes) -> bytes:
    """The names of a file's settings, with no value but switches and small numbers."""
    if (text := decode(data)).lstrip().startswith("{"):
        return b"{}\n"
    settings = () if "\0" in text else _SETTING.findall(text)
    lines = (name + (x if _HARMLESS.fullmatch(x) else '"redacted"') for name, x in settings)
    return "".join(f"{each}\n" for each in lines).encode()


def veiled(gate: Gate) -> Gate | None:
    """`gate` with stand-ins for the mounted and the committed secret files, if there are any."""
    environments = [runner.environment for runner in gate.runners]
    contents = environments[0].contents
    tree = contents.of(gate.base.tree)
    real = {path: file for path in filter(is_secret_file, tree.files) if (file := tree.file(path))}
    real |= contents.mounted
    stand_ins = {path: replace(file, data=stand_in(file.data)) for path, file in real.items()}
    if stand_ins == real:
        return None
    contents = replace(contents, mounted=stand_ins)
    return replace(gate, runners=[Runner(replace(x, contents=contents)) for x in environments])
