"""Which files a change can reach, by following imports backwards."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable

from seatrial.proof.split import Split, is_prose, speaks
from seatrial.stacks.base import Stack
from seatrial.stacks.language import Role


def dependants(split: Split, stack: Stack, paths: Iterable[str]) -> set[str]:
    """`paths`, and every file of the project that loads one of them, however indirectly."""
    head, base = split.change.head, split.change.base
    reached = set(paths)
    importers = defaultdict(set)
    for tree in (head, base) if any(path not in head for path in reached) else (head,):
        for path in tree.files:
            if stack.holds(path) and speaks(stack, path):
                for imported in stack.language.imports(tree, path):
                    importers[imported].add(path)
    pending = list(reached)
    while pending:
        found = importers[pending.pop()] - reached
        reached |= found
        pending += found
    return reached


def test_files(split: Split, stack: Stack) -> list[str]:
    files = (p for p in split.change.head.files if stack.holds(p) and speaks(stack, p))
    return [path for path in files if split.holds_tests(path) and split.stack(path) is stack]


def affected_tests(split: Split, stack: Stack) -> set[str] | None:
    """The files of tests, on either side, that the change can affect; None for all of them."""
    changed = [path for path in split.change.paths if not is_prose(path)]
    if split.configuration or not all(stack.holds(p) and speaks(stack, p) for p in changed):
        return None  # imports say nothing of who reads a data file or a setting
    reached = dependants(split, stack, changed)
    # Runners load shared support for the tests in its folder, with no import.
    folders = tuple(
        posixpath.join(posixpath.dirname(p), "") for p in reached if split.role(p) is Role.SUPPORT
    )
    tests = test_files(split, stack)
    found = {path for path in tests if path in reached or path.startswith(folders)}
    if len(found) == len(tests):
        return None
    return found | {path for path in changed if split.holds_tests(path)}
