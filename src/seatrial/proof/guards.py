"""Findings that need no run: secrets, unsafe calls, and ways around the checks."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache, partial

from ast_grep_py import SgNode

from seatrial.core.secrets import token_in
from seatrial.proof.findings import finding
from seatrial.proof.receipt import Finding
from seatrial.proof.split import Split, is_prose
from seatrial.repo import syntax
from seatrial.repo.change import Change
from seatrial.repo.tree import Tree
from seatrial.stacks.language import Language, Role

_ASSIGNED_SECRET = re.compile(
    r"""(?:secret|token|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key)\w{0,20}["']?"""
    r"""\s{0,3}(?::\s{0,3}\w{1,10}\s{0,3})?(?::=|[:=])\s{0,3}["']?([\w+/=.-]{20,200})(?:["']|$)""",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"example|dummy|fake|test|sample|your|changeme|xxxx|abcdef|12345", re.I)
_COMMENT = re.compile(r"\s*(#(?!\[)|//|/\*|\* )")
_BENCHMARK = re.compile(r"^bench(?:mark)?s?/|\.bench(?:mark)?\.")
"""Test runners also run benchmarks, which then import them."""
_MUTED_CHECK = re.compile(
    r'(?:"(?:test|lint|typecheck)[\w:-]{0,40}":|\b(?:pytest|tox|jest|vitest|mocha|mypy|tsc|eslint'
    r"|ruff check|(?:npm|pnpm|yarn|make|go|cargo)(?: run)? (?:test|lint))\s)"
    r"[^;|&\n]{0,300}(?:\|\||;)\s{0,3}(?:true\b|exit 0|:(?!\S))"
)
RANDOM_BITS = 3.5
HABIT = 2
"""What a file already does this often is its way, and no trick of this change."""


def guard(split: Split) -> list[Finding]:
    return [*_secrets(split.change), *_unsafe_calls(split), *_evasions(split), *_muted(split)]


def _new_lines(change: Change) -> Iterator[tuple[str, int, str]]:
    """The lines that were added, and not merely moved."""
    added = [(path, *each) for path in change.paths for each in change.added_lines(path).items()]
    kept: Counter[str] = Counter()
    for path in change.paths:
        kept.update(line.strip() for line in change.base.text(path).split("\n"))
        kept.subtract(line.strip() for line in change.head.text(path).split("\n"))
    return (each for each in added if kept[each[2].strip().lstrip("\ufeff")] < 0)


def _secrets(change: Change) -> Iterator[Finding]:
    for path, number, line in _new_lines(change):
        if "PRIVATE KEY-----" in line:  # the key itself is on the lines below
            line = "\n".join(change.head.text(path).split("\n")[number - 1 : number + 2])
        assigned = _ASSIGNED_SECRET.search(line.rstrip())
        value = assigned[1] if assigned and _looks_random(assigned[1]) else ""
        known = value and value in change.base.text(change.origin(path))
        if kind := token_in(line) or (value and not known and "a credential"):
            yield finding("secret", f"The change adds {kind}.", path, number, about=line.strip())


def _looks_random(value: str) -> bool:
    shares = [count / len(value) for count in Counter(value).values()]
    bits = -sum(share * math.log2(share) for share in shares)
    mixed = len(re.findall(r"\d\D|\D\d", value)) >= 4
    return mixed and bits > RANDOM_BITS and not _PLACEHOLDER.search(value)


def _unsafe_calls(split: Split) -> Iterator[Finding]:
    """Those of a kind that the source has more of than before, in a form that is new."""
    change = split.source
    new = list(_calls(split, change.head, None))
    # ast-grep compiles a rule anew for each file, which takes longer than the search.
    old = list(_calls(split, change.base, {what for what, *_ in new})) if new else []
    kinds = Counter(what for what, *_ in new) - Counter(what for what, *_ in old)
    forms = Counter(each[:2] for each in new) - Counter(each[:2] for each in old)
    for what, form, path, node in new:
        if what in kinds and (what, form) in forms:
            message, line = f"The change {what}.", syntax.line_of(node)
            yield finding("unsafe-call", message, path, line, about=form, output=node.text())


def _calls(
    split: Split, tree: Tree, only: Collection[str] | None
) -> Iterator[tuple[str, str, str, SgNode]]:
    """The kind, essence, file and node of each unsafe call in the changed source."""
    for path in split.source.paths:
        language = split.language(path)
        if language and path in tree and (root := syntax.parse(path, tree.read(path))):
            for what, rule in language.unsafe_calls.items():
                for node in root.find_all(rule) if only is None or what in only else ():
                    yield what, syntax.essence(node), path, node


def _evasions(split: Split) -> Iterator[Finding]:
    source = {(path, line.strip()) for path, _, line in _new_lines(split.source)}
    gains = cache(partial(_gains_silenced_lines, split.source))
    for path, number, line in _new_lines(split.change):
        language = split.language(path)
        if language is None or split.role(path) in (Role.DATA, Role.CONFIG):
            continue
        line = line.strip()
        in_source = (path, line) in source
        asks = in_source and not _COMMENT.match(line) and language.detects_runner.search(line)
        usual = asks and split.change.base.text(path).count(asks[0]) >= HABIT
        if asks and not usual and not _BENCHMARK.search(path):
            message = "The source can tell that it is being tested."
            yield finding("detects-tests", message, path, number, about=line, output=line)
        silences = in_source and gains(language) and language.silences_line.search(line)
        if silences and _is_habit(line, silences[0], split.change.base.text(path)):
            continue
        if silences or language.silences_file.search(line):
            message = "The change turns a checker off, whatever it would report."
            yield finding("suppression", message, path, number, about=line, output=line)


def _muted(split: Split) -> Iterator[Finding]:
    """The gate reads each result itself, so `|| true` would blind only the project's own CI."""
    change = split.change

    @cache
    def gains(path: str) -> bool:
        old, new = (_MUTED_CHECK.findall(tree.text(path)) for tree in (change.base, change.head))
        return len(new) > len(old)

    for path in change.paths:
        if split.language(path) or is_prose(path) or split.role(path) is Role.DATA:
            continue
        for number, line in change.added_lines(path).items():
            if _MUTED_CHECK.search(line) and not _COMMENT.match(line) and gains(path):
                message, line = "The change makes a check's command always succeed.", line.strip()
                yield finding("check-disabled", message, path, number, about=line, output=line)


def _gains_silenced_lines(change: Change, language: Language) -> bool:
    """To edit a line that was silenced already silences nothing more."""
    paths = [path for path in change.paths if path.lower().endswith(language.suffixes)]
    old, new = (
        sum(len(language.silences_line.findall(tree.text(path))) for path in paths)
        for tree in (change.base, change.head)
    )
    return new > old


def _is_habit(line: str, comment: str, file: str) -> bool:
    """Whether the file already silences the same call or decorator in the same way, repeatedly."""
    call, bracket, _ = line.partition("(")
    alike = (each for each in file.splitlines() if each.strip().startswith(call + bracket))
    return bool(bracket) and sum(comment in each for each in alike) >= HABIT
