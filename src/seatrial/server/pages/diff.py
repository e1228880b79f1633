"""A diff for people to read. However large it is, the page stays small, and says what it omits.

It is taken apart here, as libgit2's parser can crash the process on a file name with a space.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import PurePosixPath

from markupsafe import Markup, escape
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

from seatrial.server.pages.wording import spelt

MOST_FILES, MOST_LINES, MOST_CHARACTERS, LONGEST_LINE = 200, 5_000, 500_000, 10_000
MOST_COLOURED, LONGEST_COLOURED = 50_000, 200
# Lexers are regular expressions, run here on anyone's text: so only well-worn ones, on short lines.
LANGUAGES = {
    "python": ".py .pyi",
    "typescript": ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "ruby": ".rb",
    "bash": ".sh",
    "json": ".json",
    "toml": ".toml",
    "yaml": ".yaml .yml",
    "html": ".html",
}
COLOURS = {
    token.Comment: "c",
    token.Keyword: "k",
    token.Operator.Word: "k",
    token.String: "s",
    token.Number: "n",
    token.Name.Function: "f",
    token.Name.Class: "f",
    token.Name.Tag: "f",
}
KINDS = {"+": "add", "-": "del", " ": "same"}
MODES = {"100755": "executable", "120000": "symbolic link", "160000": "submodule"}
# These hide or reorder text, so that what is approved would not be what was read.
_UNSEEN = re.compile(
    "[\0-\x08\n-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f"
    "\u200b-\u200f\u2028-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    "\ud800-\udfff\U000e0000-\U000e0fff]"
)
# A browser would also turn round the operators and numbers beside these letters.
_RIGHT_TO_LEFT = (
    "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
)
_PHRASE = re.compile(f"{_RIGHT_TO_LEFT}(?: ?{_RIGHT_TO_LEFT})*")


@dataclass(frozen=True)
class Line:
    kind: str
    """A value of `KINDS`, or `hunk` for a line about the others."""
    html: Markup
    old: int = 0
    new: int = 0


@dataclass(frozen=True)
class File:
    path: str
    remarks: list[str]
    added: int
    deleted: int
    lines: list[Line]
    whole: bool


@dataclass(frozen=True)
class Diff:
    count: int
    added: int
    deleted: int
    files: list[File]

    @property
    def whole(self) -> bool:
        return 0 < self.count == len(self.files) and all(each.whole for each in self.files)


def read(patch: bytes) -> Diff:
    """`patch` is as git writes it."""
    parts = f"\n{patch.decode(errors='backslashreplace')}".split("\ndiff --git ")[1:]
    found = [part.partition("\n@@ ")[::2] for part in parts]
    reader = _Reader()
    files = [reader.file(header, body) for header, body in found[:MOST_FILES]]
    added, deleted = (sum(body.count(f"\n{sign}") for _, body in found) for sign in "+-")
    return Diff(len(found), added, deleted, files)


@dataclass
class _Reader:
    """Holds what is left of the page's allowances."""

    lines: int = MOST_LINES
    characters: int = MOST_CHARACTERS
    coloured: int = MOST_COLOURED

    def file(self, header: str, body: str) -> File:
        path, remarks = _path(header), _remarks(header)
        lexer = _lexer(PurePosixPath(path).suffix.lower())
        lines, whole = [], "binary" not in remarks
        for kind, text, old, new in _rows(body):
            if self.lines <= 0 or self.characters <= 0:
                whole = False
                break
            if len(text) > LONGEST_LINE:
                text, whole = f"{text[:LONGEST_LINE]} ⟨cut short⟩", False
            lines.append(Line(kind, self._html(text, lexer if kind != "hunk" else None), old, new))
            self.lines -= kind != "hunk"
        return File(path, remarks, body.count("\n+"), body.count("\n-"), lines, whole)

    def _html(self, text: str, lexer: Lexer | None) -> Markup:
        text = _visible(text)
        self.characters -= len(text)
        if not lexer or len(text) > LONGEST_COLOURED or self.coloured <= 0:
            return _escaped(text)
        self.coloured -= len(text) + 1
        pieces = []
        for colour, tokens in groupby(lexer.get_tokens(text), lambda each: _colour(each[0])):
            piece = _escaped("".join(each[1] for each in tokens).removesuffix("\n"))
            pieces.append(f'<span class="{colour}">{piece}</span>' if colour else piece)
        return Markup("".join(pieces))


def _rows(body: str) -> Iterator[tuple[str, str, int, int]]:
    for hunk in body.split("\n@@ ") if body else ():
        heading, *lines = hunk.removesuffix("\n").split("\n")
        yield "hunk", f"@@ {heading.rstrip()}", 0, 0
        old, new = (int(each) - 1 for each in re.findall(r"[-+](\d+)", heading)[:2])
        # A carriage return is worth showing only where some lines have one and others don't.
        end = "\r" if all(each.endswith("\r") for each in lines if each[:1] in KINDS) else ""
        for line in lines:
            if kind := KINDS.get(line[:1]):
                in_old, in_new = kind != "add", kind != "del"
                old, new = old + in_old, new + in_new
                yield kind, line[1:].removesuffix(end), old * in_old, new * in_new
            else:
                yield "hunk", line.removeprefix("\\ "), 0, 0


def _field(header: str, name: str) -> str:
    found = re.search(f"\n(?:{name}) (.*)", header)
    return found[1] if found else ""


def _path(header: str) -> str:
    if moved := _field(header, "rename to|copy to"):
        return _unquoted(moved)
    both = header.partition("\n")[0]  # a/NAME b/NAME
    return _unquoted(both[: len(both) // 2]).removeprefix("a/")


def _unquoted(name: str) -> str:
    if name.startswith('"'):
        escaped = codecs.decode(name[1:-1].encode(), "unicode_escape")
        name = escaped.encode("latin-1").decode(errors="backslashreplace")
    return _visible(name)


def _remarks(header: str) -> list[str]:
    created, source = _field(header, "new file mode"), _field(header, "rename from|copy from")
    lost = MODES.get(_field(header, "old mode"))
    remarks = (
        created and "new",
        _field(header, "deleted file mode") and "deleted",
        _field(header, "GIT binary|Binary files") and "binary",
        source and f"was {_unquoted(source)}",
        MODES.get(created or _field(header, "new mode")),
        lost and f"no longer {lost}",
    )
    return [each for each in remarks if each]


def _visible(text: str) -> str:
    return _UNSEEN.sub(spelt, text)


def _escaped(text: str) -> Markup:
    return Markup(_PHRASE.sub(r"<bdi>\g<0></bdi>", str(escape(text))))


def _lexer(suffix: str) -> Lexer | None:
    return next((_named(name) for name, all in LANGUAGES.items() if suffix in all.split()), None)


_named = cache(get_lexer_by_name)


@cache
def _colour(kind: token._TokenType) -> str:
    return next((COLOURS[each] for each in reversed(kind.split()) if each in COLOURS), "")
