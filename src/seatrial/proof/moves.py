"""Old tests that the change touches only to follow code which moved to another module."""

from collections import Counter

from seatrial.proof.code import keyed
from seatrial.proof.reading import bindings, statements
from seatrial.proof.split import Split
from seatrial.repo import edit, syntax
from seatrial.repo.tree import Tree
from seatrial.stacks.language import Role


def held_after_moves(split: Split) -> Tree:
    """The change's source with the base's checks, which import the same names from new places."""
    if _copies_a_function(split):
        return split.held
    paths = (*split.paths(Role.TEST), *split.paths(Role.SUPPORT))
    kept = (path for path in paths if _imports_only_source(split, path))
    return split.held.with_files({path: _with_new_imports(split, path) for path in kept})


def _copies_a_function(split: Split) -> bool:
    """The tests could then go on passing against a copy that nothing else uses."""
    source = split.source
    old, new = (
        Counter(key for p in source.paths for key in keyed(p, tree.read(p)) if key[0] == "function")
        for tree in (source.base, source.head)
    )
    return any(new[key] > times for key, times in old.items())


def _imports_only_source(split: Split, path: str) -> bool:
    """Whether a file that both sides have imports none of the checks that it did not before."""
    base, head, language = split.change.base, split.change.head, split.language(path)
    if language is None or path not in base or path not in head:
        return False
    gained = {*language.imports(head, path)} - {*language.imports(base, path)}
    return all(split.role(each) in (Role.SOURCE, Role.MIXED) for each in gained)


def _with_new_imports(split: Split, path: str) -> bytes:
    data = split.change.base.read(path)
    old, new = statements(path, data), statements(path, split.change.head.read(path))
    lost = [key for key in old if key not in new and bindings(key)]
    gained = [key for key in new if key not in old and bindings(key)]
    before, after = ({b for each in side for b in bindings(each) or ()} for side in (lost, gained))
    if before <= after or not {name for _, name in before} <= {name for _, name in after}:
        return data
    texts = ["\n".join(new[key].text() for key in gained), *[""] * (len(lost) - 1)]
    places = (syntax.span(old[key]) for key in lost)
    return edit.splice(data, ((*at, text) for at, text in zip(places, texts, strict=True)))
