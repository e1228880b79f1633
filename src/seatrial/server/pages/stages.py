"""A task's log as people follow it: each piece of work once, and the course that they lie on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from seatrial.server.tasks.tables import ENDED, Log, Task

COURSES = {
    "fix": ("clone", "locate", "plan", "reproduce", "fix", "review", "validate", "publish"),
    "drift": ("clone", "scan", "contracts", "prove", "publish"),
    "prove": ("install", "before", "new tests", "after", "held", "checks", "witness"),
    "scaffold": ("write", "render", "validate", "publish", "deploy"),
}
MOST_ENTRIES = 300


@dataclass(frozen=True)
class Entry:
    step: str
    status: str
    """A log row's, or `ahead` for a stage that has not begun."""
    output: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Stages:
    course: list[Entry]
    entries: list[Entry]
    earlier: int
    """How many entries are left out."""


def stages(task: Task, logs: Sequence[Log]) -> Stages:
    entries = _entries(logs, ended=task.status in ENDED)
    latest = {each.step: each for each in entries if each.status != "note"}
    course = [
        latest.get(step, Entry(step, "ahead"))
        for step in COURSES[task.task_type]
        if step in latest or step != "publish" or task.mode == "pr"
    ]
    if task.status in ENDED:
        course = [each for each in course if each.status != "ahead"]
    if task.status in ("failed", "cancelled") and course:  # ticks alone would look like a pass
        course.append(Entry("task", task.status))
    return Stages(course, entries[-MOST_ENTRIES:], max(0, len(entries) - MOST_ENTRIES))


def _entries(logs: Sequence[Log], *, ended: bool) -> list[Entry]:
    """The row that ends a piece of work takes the place of the row that started it."""
    entries: list[Entry] = []
    begun: dict[str, list[int]] = {}
    for row in logs:
        if row.step == "worker":  # each begins anew, so what the last one left open is over
            for place in chain(*begun.values()):
                entries[place] = replace(entries[place], status="cancelled")
            begun.clear()
        places = begun.setdefault(row.step, [])
        if row.status == "started":
            places.append(len(entries))
            entries.append(Entry(row.step, "cancelled" if ended else "started", row.output))
        elif row.status != "note" and places:
            place = places.pop()
            output = row.output or entries[place].output
            entries[place] = Entry(row.step, row.status, output, row.seconds)
        else:
            entries.append(Entry(row.step, row.status, row.output, row.seconds))
    return entries
