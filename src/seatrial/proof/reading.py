"""Small readings of code that hold in every language."""

import re

from ast_grep_py import SgNode

from seatrial.repo import syntax
from seatrial.repo.tree import per_content

_IMPORTS = (
    re.compile(r"from (?P<module>.+?) import (?P<names>.+)"),
    re.compile(r"import (?P<names>.+) from (?P<module>.+)"),
    re.compile(r"(?:const|let|var) (?P<names>.+?) = require \( (?P<module>[^()]+ \)[\w .]*);?"),
    re.compile(r"(?:import|use) (?P<module>)(?P<names>.+)"),
)


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d][\w$]*", text))


words_in = per_content(words)


def statements(path: str, data: bytes) -> dict[str, SgNode]:
    """The top-level statements of a file, by their essence."""
    root = syntax.parse(path, data)
    nodes = root.named_children() if root else []
    return {key: node for node in nodes if (key := syntax.essence(node))}


def bindings(statement: str) -> set[tuple[str, str]] | None:
    """What an import's essence takes from which module; None for any other statement."""
    found = next(filter(None, (each.fullmatch(statement) for each in _IMPORTS)), None)
    if found is None:
        return None
    clauses = (each.strip() for each in re.split(r"[,;(){}]", found["names"]))
    return {(found["module"].strip("; "), clause) for clause in clauses if clause}


def names_read(node: SgNode) -> set[str]:
    """The names in some code whose value it takes, as against those that it only calls."""
    leaves = list(syntax.leaves(node))
    following = [leaf.text() for leaf in leaves[1:]] + [""]
    pairs = zip(leaves, following, strict=False)
    names = {leaf.text() for leaf, then in pairs if "identifier" in leaf.kind() and then != "("}
    templates = (leaf.text() for leaf in leaves if leaf.kind() == "template_string")
    return names | words(" ".join(re.findall(r"\$\{([^}(]*)", "".join(templates))))
