"""A diff for people to read. However large it is, the page stays small, and says what it omits."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, islice
from pathlib import PurePosixPath

import pygit2
from markupsafe import Markup, escape
from pygit2.enums import FileMode
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name

MOST_FILES, MOST_LINES, MOST_CHARACTERS, LONGEST_LINE = 200, 5_000, 500_000, 2_000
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
STATUSES = {"A": "new", "D": "deleted"}
MODES = {
    FileMode.BLOB_EXECUTABLE: "executable",
    FileMode.LINK: "symbolic link",
    FileMode.COMMIT: "submodule",
}
# These hide or reorder text, so that what is approved would not be what was read.
_UNSEEN = re.compile(
    "[\0-\x08\n-\x1f\x7f-\x9f\xad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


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


@dataclass
class Diff:
    count: int = 0
    added: int = 0
    deleted: int = 0
    files: list[File] = field(default_factory=list)

    @property
    def whole(self) -> bool:
        return 0 < self.count == len(self.files) and all(each.whole for each in self.files)


def read(patch: bytes) -> Diff:
    """It has no files where `patch` is not in git's own format."""
    try:
        parsed = pygit2.Diff.parse_diff(patch)
    except pygit2.GitError:
        return Diff()
    reader, stats = _Reader(), parsed.stats
    files = [reader.file(each) for each in islice(parsed, MOST_FILES) if each]
    return Diff(len(parsed), stats.insertions, stats.deletions, files)


@dataclass
class _Reader:
    """Holds what is left of the page's allowances."""

    lines: int = MOST_LINES
    characters: int = MOST_CHARACTERS
    coloured: int = MOST_COLOURED

    def file(self, patch: pygit2.Patch) -> File:
        path = _visible(patch.delta.new_file.path)
        lexer = _lexer(PurePosixPath(path).suffix.lower())
        lines, whole = [], not patch.delta.is_binary
        for kind, text, old, new in _rows(patch):
            if self.lines <= 0 or self.characters <= 0:
                whole = False
                break
            if len(text) > LONGEST_LINE:
                text, whole = f"{text[:LONGEST_LINE]} ⟨cut short⟩", False
            lines.append(Line(kind, self._html(text, lexer if kind != "hunk" else None), old, new))
            self.lines -= kind != "hunk"
        _, added, deleted = patch.line_stats
        return File(path, _remarks(patch.delta), added, deleted, lines, whole)

    def _html(self, text: str, lexer: Lexer | None) -> Markup:
        text = _visible(text)
        self.characters -= len(text)
        if not lexer or len(text) > LONGEST_COLOURED or self.coloured <= 0:
            return escape(text)
        self.coloured -= len(text) + 1
        pieces = []
        for colour, tokens in groupby(lexer.get_tokens(text), lambda each: _colour(each[0])):
            piece = escape("".join(each[1] for each in tokens).removesuffix("\n"))
            pieces.append(f'<span class="{colour}">{piece}</span>' if colour else piece)
        return Markup("".join(pieces))


def _rows(patch: pygit2.Patch) -> Iterator[tuple[str, str, int, int]]:
    for hunk in patch.hunks:
        yield "hunk", hunk.header.rstrip(), 0, 0
        lines = hunk.lines
        # A carriage return is worth showing only where some lines have one and others don't.
        ends = {x.raw_content[-2:] == b"\r\n" for x in lines if _ends_a_line(x)}
        end = "\r\n" if ends == {True} else "\n"
        for line in lines:
            if line.origin in KINDS:
                text = line.raw_content.decode(errors="backslashreplace").removesuffix(end)
                yield KINDS[line.origin], text, max(line.old_lineno, 0), max(line.new_lineno, 0)
            else:
                yield "hunk", "No newline at the end of the file", 0, 0


def _ends_a_line(line: pygit2.DiffLine) -> bool:
    return line.origin in KINDS and line.raw_content.endswith(b"\n")


def _remarks(delta: pygit2.DiffDelta) -> list[str]:
    old, new = delta.old_file, delta.new_file
    remarks = [STATUSES.get(delta.status_char()), "binary" if delta.is_binary else None]
    if old.path != new.path:
        remarks.append(f"was {_visible(old.path)}")
    if new.mode and old.mode != new.mode:
        remarks.append(MODES.get(new.mode) or (f"no longer {MODES[old.mode]}" if old.mode else ""))
    return [each for each in remarks if each]


def _visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def _lexer(suffix: str) -> Lexer | None:
    return next((_named(name) for name, all in LANGUAGES.items() if suffix in all.split()), None)


_named = cache(get_lexer_by_name)


@cache
def _colour(kind: token._TokenType) -> str:
    return next((colour for family, colour in COLOURS.items() if kind in family), "")
