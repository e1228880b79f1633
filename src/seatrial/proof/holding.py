"""Which old tests a change to the checks may have altered, and so must run as they were."""

from collections.abc import Sequence

from seatrial.proof.catalog import Catalog
from seatrial.proof.reading import bindings, statements, words, words_in
from seatrial.repo import syntax
from seatrial.repo.tree import Tree
from seatrial.stacks.language import Role
from seatrial.stacks.results import Pick


def to_hold(catalog: Catalog) -> Sequence[Pick] | None:
    """Some files of the base; None for the whole suite."""
    split, base = catalog.split, catalog.base
    if (
        split.configuration
        or any(path in base for path in split.paths(Role.DATA))
        or any(_alters_support(catalog, path) for path in split.paths(Role.SUPPORT))
        or any(_reaches_out(catalog, path) for path in catalog.files)
    ):
        return None
    files = {each.file for each in catalog.replaced}
    files |= {path for path in catalog.files if _alters_own_tests(catalog, path)}
    return [Pick(path) for path in sorted(files) if path in base]


def _only_adds_imports(old: set[str], new: set[str], text: str) -> bool:
    """Whether two sets of statements differ only by imports of names that `text` never uses."""
    if any(bindings(statement) is None for statement in old ^ new):
        return False
    before, after = ({b for each in side for b in bindings(each) or ()} for side in (old, new))
    bound = {clause.split()[-1] for _, clause in after - before}
    return before <= after and all(map(str.isidentifier, bound)) and not bound & words(text)


def _alters_own_tests(catalog: Catalog, path: str) -> bool:
    def around_tests(tree: Tree) -> set[str]:
        tests = {syntax.span(each.definition.node) for each in catalog.written(tree, path)}
        found = statements(path, tree.read(path)).values()
        return {text for node in found if (text := syntax.essence(node, without=tests))}

    old, new = around_tests(catalog.base), around_tests(catalog.head)
    names = {each.name for each in catalog.written(catalog.base, path)}
    written = catalog.written(catalog.head, path)
    shadowed = any(each.name in names and each in catalog.changed for each in written)
    return (
        shadowed
        or path not in catalog.head
        or not _only_adds_imports(old, new, catalog.base.text(path))
    )


def _reaches_out(catalog: Catalog, path: str) -> bool:
    """Whether new code in a file of checks can act on the tests of other files."""
    split = catalog.split
    if (language := split.language(path)) is None:
        return True
    old = statements(path, catalog.base.read(split.change.origin(path)))
    new = statements(path, catalog.head.read(path))
    hooks = any(language.is_ambient(new[key]) for key in new.keys() - old)
    return hooks or bool(language.tampers.search("".join(split.checks.added_lines(path).values())))


def _alters_support(catalog: Catalog, path: str) -> bool:
    base = catalog.base
    old, new = (set(statements(path, tree.read(path))) for tree in (base, catalog.head))
    kept = {each for each in new if each in old or bindings(each) is not None}
    if _reaches_out(catalog, path) or not _only_adds_imports(old, kept, base.text(path)):
        return True
    # A new fixture or helper can take the place of an old one with the same name.
    names = catalog.changed_names(path)
    tests = (each for each in base.files if catalog.split.role(each) in (Role.TEST, Role.SUPPORT))
    return bool(names) and any(names & words_in(base, each) for each in tests)
