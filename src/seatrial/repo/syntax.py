"""Syntax trees, and the definitions in them, for every language in one shape."""

import io
import re
import tokenize
from collections.abc import Collection, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

from ast_grep_py import SgNode, SgRoot

LANGUAGES = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".rs": "rust",
    ".java": "java",
    ".c": "c",
}
Kind = Literal["function", "type", "variable"]
_JS: dict[str, Kind] = {
    **dict.fromkeys(("function_declaration", "generator_function_declaration"), "function"),
    **dict.fromkeys(("function_expression", "generator_function"), "function"),
    **dict.fromkeys(("arrow_function", "method_definition"), "function"),
    "class_declaration": "type",
    "class": "type",
    "variable_declarator": "variable",
}
_TS: dict[str, Kind] = _JS | {"abstract_class_declaration": "type", "enum_declaration": "type"}
_KINDS: dict[str, dict[str, Kind]] = {
    "python": {
        "function_definition": "function",
        "class_definition": "type",
        "assignment": "variable",
    },
    "javascript": _JS,
    "typescript": _TS,
    "tsx": _TS,
    "go": {
        **dict.fromkeys(("function_declaration", "method_declaration"), "function"),
        "type_spec": "type",
        "const_spec": "variable",
        "var_spec": "variable",
    },
    "rust": {
        "function_item": "function",
        **dict.fromkeys(
            ("struct_item", "enum_item", "trait_item", "impl_item", "mod_item"), "type"
        ),
        **dict.fromkeys(("const_item", "static_item"), "variable"),
    },
    "java": {
        **dict.fromkeys(("method_declaration", "constructor_declaration"), "function"),
        **dict.fromkeys(("class_declaration", "enum_declaration", "record_declaration"), "type"),
        "variable_declarator": "variable",
    },
    "c": {"function_definition": "function"},
}
_NAME_FIELDS = ("name", "left", "key", "property", "declarator", "type")
_MANY_COMMENTS = re.compile(r"\n[ \t]*+#.*+(?:\s++#.*+){200}")


@dataclass(frozen=True)
class Definition:
    """A function, type or variable that is not inside a function."""

    kind: Kind
    name: tuple[str, ...]
    """With the types around it, such as ("Ledger", "post")."""
    node: SgNode
    """The whole of it, decorators included."""
    body: SgNode | None

    @property
    def line(self) -> int:
        return line_of(self.node)

    @property
    def end_line(self) -> int:
        return self.node.range().end.line + 1


def language_of(path: str) -> str | None:
    return LANGUAGES.get(PurePosixPath(path).suffix.lower())


@lru_cache(maxsize=64)
def parse(path: str, data: bytes) -> SgNode | None:
    """The syntax tree of a file in a known language. Its offsets index `edit.source(data)`."""
    language = language_of(path)
    if language is None:
        return None
    text = data.decode(errors="surrogateescape").encode(errors="replace").decode()
    if language == "python" and _MANY_COMMENTS.search(text):
        text = _without_comment_lines(text)
    return SgRoot(text, language).root()


def _without_comment_lines(python: str) -> str:
    """Spaces take their place: at each one, the grammar reads ahead over all that follow."""
    lines = python.split("\n")
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(python).readline):
            row, column = token.start
            if token.type == tokenize.COMMENT and not lines[row - 1][:column].strip():
                lines[row - 1] = lines[row - 1].replace(token.string, " " * len(token.string), 1)
    return "\n".join(lines)


def line_of(node: SgNode) -> int:
    return node.range().start.line + 1


def span(node: SgNode) -> tuple[int, int]:
    where = node.range()
    return where.start.index, where.end.index


def leaves(node: SgNode) -> Iterator[SgNode]:
    """The tokens of `node` in order, a string literal being one, without comments."""
    return (each for each in _walk(node, ()) if each is not None)


def _walk(node: SgNode, without: Collection[tuple[int, int]]) -> Iterator[SgNode | None]:
    """Tokens, and None at the end of each indented block."""
    pending: list[SgNode | None] = [node]
    while pending:
        if (current := pending.pop()) is None:
            yield None
        elif "comment" in (kind := current.kind()) or (without and span(current) in without):
            continue
        elif kind == "expression_statement" and [c.kind() for c in current.children()] == [
            "string"
        ]:
            continue  # a docstring
        elif current.is_leaf() or kind.endswith(("string", "string_literal")):
            yield current
        else:
            pending += [None] * (kind == "block") + current.children()[::-1]


def essence(node: SgNode, without: Set[tuple[int, int]] = frozenset()) -> str:
    """The code of `node`, less comments, docstrings, layout and the nodes at some spans."""
    tokens = (each.text() if each else "}" for each in _walk(node, without))
    return " ".join(tokens).replace("\r\n", "\n")


def same(one: SgNode, other: SgNode) -> bool:
    return one.text() == other.text() or essence(one) == essence(other)


@lru_cache(maxsize=64)
def definitions(path: str, data: bytes) -> tuple[Definition, ...]:
    """The definitions of a file, in order. A function's inner functions are part of it."""
    root = parse(path, data)
    if root is None:
        return ()
    kinds = _KINDS[language_of(path) or ""]
    found: list[Definition] = []
    types: list[tuple[int, str]] = []
    function_end = 0
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        kind, (start, end) = kinds[node.kind()], span(node)
        if start < function_end or (kind == "function" and _is_module_wrapper(node)):
            continue
        value = node.field("value") if kind == "variable" else None
        if value and value.kind() in kinds:
            continue  # the function or class itself comes next, under this name
        types = [(until, name) for until, name in types if until > start]
        name = (*(name for _, name in types), *_receiver(node), _name(node))
        parent = node.parent()
        whole = parent if parent and parent.kind() == "decorated_definition" else node
        found.append(Definition(kind, name, whole, node.field("body")))
        if kind == "function":
            function_end = end
        elif kind == "type":
            types.append((end, name[-1]))
    return tuple(found)


def _is_module_wrapper(function: SgNode) -> bool:
    """Whether this is a JavaScript function that is called where it is written."""
    parent = function.parent()
    outer = parent and parent.kind() == "parenthesized_expression" and parent.parent()
    called = parent and parent.kind() == "call_expression" and parent.field("function")
    return bool(called or (outer and outer.kind() in ("call_expression", "member_expression")))


def _receiver(node: SgNode) -> tuple[str, ...]:
    receiver = node.field("receiver") if node.kind() == "method_declaration" else None
    owner = receiver and receiver.find(kind="type_identifier")
    return (owner.text(),) if owner else ()


def _name(node: SgNode) -> str:
    """A definition's own name, or else the one that it is assigned to or passed to."""
    for holder in (node, node.parent()):
        for field in _NAME_FIELDS:
            if holder and (name := holder.field(field)):
                return re.split(r"[(<]", name.text())[0].rsplit(".", 1)[-1].strip("*'\" ")
    call = next((each for each in node.ancestors() if each.kind() == "call_expression"), None)
    return " ".join(call.text().split(",")[0].split())[:60] if call else "default"
