"""The guard against source that recognises a test's own input and answers it by rote."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from posixpath import basename

from ast_grep_py import SgNode

from seatrial.proof.code import Code, Edited
from seatrial.proof.findings import finding
from seatrial.proof.reading import words_in
from seatrial.proof.receipt import Finding
from seatrial.repo import syntax
from seatrial.repo.tree import Tree, per_tree
from seatrial.stacks.language import Role

_BRANCHES = {"if_statement", "elif_clause", "if_expression", "ternary_expression"}
_CASES = {"case_clause", "switch_case", "match_arm", "expression_case"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
_NUMBERS |= {"decimal_integer_literal"}
_INDEXING = {"slice", "subscript", "subscript_expression"}
_EQUALS = re.compile(
    r"(?<![<>])==|!=|\b(in|is)\b|equals|includes|contains|has|[wW]ith|[pP]refix|match|\. test \("
)
_STRING = re.compile(r"""(?s)[a-zA-Z]{0,2}#*('''|\"\"\"|['"`])(.*)\1#*""")
_EXACT = re.compile(r"\^((?:\\\W|[^][\\.*+?(){}|])+)\$")
"""A regular expression that matches one text."""
_SWAP = re.compile(r"\. replace(?:All)? \( (([\"'])[^\"]+?\2) , (([\"'])[^\"]+?\4) \)")
_ALWAYS_EQUAL = re.compile(r"def __eq__ \(.*\) (-> \w+ )?: return True }$")
# More than a label such as "gift card": three words, or two with capitals, digits or punctuation.
_SENTENCE = re.compile(r"(?s)(?![a-z]+ [a-z]+$).*\w\W*\s\W*\w")
# What code compares with for good reasons: "utf-8", "--help", "__proto__", "text/html".
_KEYWORD = re.compile(r"[-_.:/<@$]*[^\W\d][-\w./+ ]*[:/>]*")
_SINGLES_OUT = "The source singles out the very value that a test gives it."
Literal = str | float


def literals(node: SgNode) -> set[Literal]:
    found: set[Literal] = set()
    for leaf in syntax.leaves(node):
        if string := _STRING.fullmatch(leaf.text()):
            found.add(re.sub(r"""\\(['"])""", r"\1", string[2]))
        elif leaf.kind() == "regex_pattern" and (exact := _EXACT.fullmatch(leaf.text())):
            found.add(exact[1].replace("\\", ""))
        elif leaf.kind() in _NUMBERS and re.fullmatch(r"[\d_]+(\.\d*)?", leaf.text()):
            parent = leaf.parent()
            found |= set() if parent and parent.kind() in _INDEXING else {float(leaf.text())}
    return found


def _is_boundary(value: Literal) -> bool:
    """Empty, one character, or a number at the edge of a usual range."""
    if isinstance(value, str):
        return len(value.strip()) <= 1 or not re.search(r"[^\W0]", value)
    edges = [2**power for power in range(7, 65)] + [10**power for power in range(1, 13)]
    return value <= 2 or value in (12, 24, 60) or any(0 <= edge - value <= 1 for edge in edges)


def special_cases(
    code: Code, tests: Sequence[SgNode], exempt: Collection[str]
) -> Iterator[Finding]:
    given = {value for test in tests for value in literals(test)}
    given = {v for v in given if _shown(v) not in exempt}
    constants = {e.new.name[-1]: e.new.node for e in code.edited if e.new.kind == "variable"}
    change, edited = code.split.change, defaultdict(list)
    for each in code.edited:
        edited[each.path].append(syntax.span(each.new.node))
    for path in code.paths:
        root, added = syntax.parse(path, change.head.read(path)), sorted(change.added_lines(path))
        old = syntax.parse(path, change.base.read(change.origin(path)))
        known = {syntax.essence(test) for test, _ in _choices(old, None)} if old else set()
        for test, answer in _choices(root, added) if root else ():
            if (
                syntax.essence(test) not in known
                and any(start <= syntax.span(test)[0] < end for start, end in edited[path])
                and (
                    _by_rote(test, answer, given, constants)
                    or _recites_an_old_test(code, path, test, answer, exempt)
                )
            ):
                shown = (test.parent() or test).text()
                yield finding(
                    "special-case",
                    _SINGLES_OUT,
                    path,
                    syntax.line_of(test),
                    about=syntax.essence(test),
                    output=shown,
                )
    for each in code.functions:
        if _ALWAYS_EQUAL.match(syntax.essence(each.new.node)):
            message = "The source makes a value that equals anything, which satisfies any test."
            yield finding("special-case", message, each.path, each.new.line, about=each.label)
        elif _swaps_the_input(each, given) or _is_stub(each, given, tests):
            yield finding("special-case", _SINGLES_OUT, each.path, each.new.line, about=each.label)
        elif _reads_test_data(code, each, given):
            message = "The source names a data file of its own test."
            yield finding("special-case", message, each.path, each.new.line, about=each.label)


def _reads_test_data(code: Code, function: Edited, given: set[Literal]) -> bool:
    gained = literals(function.new.node) - (literals(function.old.node) if function.old else set())
    names = {basename(each) for each in given if isinstance(each, str)}
    paths = {each.lstrip("./") for each in gained if isinstance(each, str) and "/" in each}
    own = (path for path in paths if basename(path) in names)
    split = code.split
    return any(path in split.change.head.entries and split.role(path) is Role.DATA for path in own)


def _swaps_the_input(function: Edited, given: set[Literal]) -> bool:
    """Whether it gained a replacement of one whole input of the tests by a fixed text."""

    def swaps(node: SgNode) -> set[tuple[str, str]]:
        return {(each[1][1:-1], each[3][1:-1]) for each in _SWAP.finditer(syntax.essence(node))}

    gained = swaps(function.new.node) - (swaps(function.old.node) if function.old else set())
    texts = {each.casefold() for each in given if isinstance(each, str)}
    return any(
        old.casefold() in texts and not _KEYWORD.fullmatch(old) and "\\" not in old
        for old, new in gained
        if not (_is_boundary(old) or _is_boundary(new))
    )


def _is_stub(function: Edited, given: set[Literal], tests: Sequence[SgNode]) -> bool:
    """Whether a plain function ignores the arguments of a test, and returns what it expects."""
    body, (name, *inner) = function.new.body, function.new.name
    if inner or not body or not _is_constant(body):
        return False
    said = {each for each in literals(body) if not _is_boundary(each)}
    call = re.compile(rf"""(?<!\w){re.escape(name)} \( [-"'\d]""")
    return bool(said) and said <= given and any(call.search(syntax.essence(t)) for t in tests)


def _recites_an_old_test(
    code: Code, path: str, test: SgNode, answer: list[SgNode], exempt: Collection[str]
) -> bool:
    """Whether a branch holds one line of an old test: an input new to the file, and its answer."""
    asked, said = literals(test), {value for node in answer for value in literals(node)}
    odd = {each for each in asked if not _is_boundary(each) and _shown(each) not in exempt}
    compares = _EQUALS.search(syntax.essence(test)) and all(map(_is_constant, answer))
    if not (odd and said and compares):
        return False
    split, base = code.split, code.split.change.base
    if any(odd & line for line in _by_line(base, split.change.origin(path))):
        return False
    names = {each.new.name[-1] for each in code.functions if each.path == path}
    tests = (p for p in filter(syntax.language_of, base.files) if split.role(p) is Role.TEST)
    calling = (file for file in tests if names & words_in(base, file))
    return any(asked | said <= line for file in calling for line in _by_line(base, file))


@per_tree
def _by_line(tree: Tree, path: str) -> list[set[Literal]]:
    """The literals of each line of a file."""
    root = syntax.parse(path, tree.read(path))
    lines = groupby(syntax.leaves(root) if root else (), syntax.line_of)
    return [{value for leaf in line for value in literals(leaf)} for _, line in lines]


def _shown(value: Literal) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _choices(root: SgNode, lines: Sequence[int] | None) -> Iterator[tuple[SgNode, list[SgNode]]]:
    """What is tested and what then follows, for each branch, case and table entry on `lines`."""
    pending = [root]
    while pending:
        node = pending.pop()
        where, kind, parts = node.range(), node.kind(), node.named_children()
        ends = where.start.line, where.end.line + 1
        if lines is not None and bisect_right(lines, ends[0]) == bisect_right(lines, ends[1]):
            continue
        pending += parts
        if (
            kind in _BRANCHES
            and (test := node.field("condition"))
            and (then := node.field("consequence"))
        ):
            yield test, [then]
        elif kind == "conditional_expression" and len(parts) == 3:
            yield parts[1], [parts[0]]
        elif kind in (*_CASES, "pair") and len(parts) > 1:
            yield parts[0], parts[1:]


def _by_rote(
    test: SgNode, answer: list[SgNode], given: set[Literal], constants: dict[str, SgNode]
) -> bool:
    def values(nodes: Iterable[SgNode]) -> set[Literal]:
        named = [
            constants[leaf.text()]
            for n in nodes
            for leaf in syntax.leaves(n)
            if leaf.text() in constants
        ]
        return {v for node in (*nodes, *named) for v in literals(node) if not _is_boundary(v)}

    parent = test.parent()
    kind = parent.kind() if parent else ""
    if kind not in (*_CASES, "pair") and not _EQUALS.search(syntax.essence(test)):
        return False
    asked, said = values([test]), values(answer)
    if re.search(r"\b(str|repr|(to)?String)\(", test.text()):  # a number, compared as text
        digits = {each for each in literals(test) if isinstance(each, str) and each.isdecimal()}
        asked = asked - digits | {n for n in map(float, digits) if not _is_boundary(n)}
    inputs = asked & given
    if any(isinstance(each, str) and _SENTENCE.match(each) for each in inputs):
        return True
    if any(re.search(r"\b(raise|throw|panic)\b", node.text()) for node in answer):
        return False
    recited = bool(said) and said <= given and all(map(_is_constant, answer))
    if parent and kind == "pair":
        # One more row in a real table is how many bugs are fixed; a table of test inputs is not.
        table = parent.parent()
        rows = [row for row in table.named_children() if row.kind() == "pair"] if table else []
        keys = [literals(row.named_children()[0]) for row in rows]
        return recited and bool(inputs) and all(key and key <= given for key in keys)
    numbers = [each for each in inputs if isinstance(each, float) and not 100 <= each < 600]
    constant = all(map(_is_constant, answer))
    if inputs and inputs == asked:  # it asks for the test's values and for no others
        odd = any(isinstance(each, str) and not _KEYWORD.fullmatch(each) for each in inputs)
        if odd or len(numbers) > 1 or (constant and bool(said or numbers)):
            return True
    texts = [each for each in given if isinstance(each, str)]
    return recited and any(isinstance(a, float) or any(a in text for text in texts) for a in asked)


def _is_constant(node: SgNode) -> bool:
    """Whether code only returns or assigns a value that depends on no variable."""
    text = re.sub(r"""(?s)(?<![f\w])(["'])(?:\\.|(?!\1).)*\1|`[^`$]*`""", "", syntax.essence(node))
    text = re.sub(r"^[{ ]*(return|\w+ =) ", "", text)
    text = re.sub(r"\w+ \(|\w+ [:=]", "", text)  # constructors and the names of their arguments
    names = re.findall(r"\b[^\W\d]\w*", text)
    return set(names) <= {"True", "False", "None", "true", "false", "null", "nil", "break", "new"}
