"""What a repository's accepted fixes teach later ones."""

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from seatrial.core import cache
from seatrial.core.markdown import fence
from seatrial.core.paths import data_dir
from seatrial.core.text import clip, decode, plain
from seatrial.fix.job import Job
from seatrial.locate.words import terms
from seatrial.repo.patches import outcomes
from seatrial.repo.tree import Tree

_CLEARED = "cleared"
LONGEST_DIFF = 1_800
MOST_DIFFS = 2
LEAST_LIKENESS = 0.08


@dataclass(frozen=True)
class Lesson:
    run: str
    created: datetime
    title: str
    report: str
    conventions: tuple[str, ...]
    diff: str
    wrong: bool = False

    @classmethod
    def of(cls, job: Job, *, wrong: bool = False) -> "Lesson":
        diff = clip(decode(job.ending.patch), LONGEST_DIFF)
        return cls(job.id, job.created, job.title, clip(job.report), _conventions(job), diff, wrong)


def _conventions(job: Job) -> tuple[str, ...]:
    receipt = job.ending.receipt
    if not receipt:
        return ()
    lines = [
        f"Tests are kept in {posixpath.dirname(each.file) or '.'}/ and named like {each.id}"
        for each in receipt.witnesses[:1]
    ]
    lines += [
        f"Changes must pass the {step.name} step: {step.command}"
        for step in receipt.ran
        if step.name in ("typecheck", "lint") and step.command
    ]
    return tuple(plain(line) for line in dict.fromkeys(lines))


def recall(lessons: Sequence[Lesson], report: str) -> str:
    """The latest conventions, and the diffs of the reports most like this one."""
    kept = sorted((each for each in lessons if not each.wrong), key=lambda each: each.created)
    words = set(terms(report))

    def likeness(lesson: Lesson) -> float:
        other = set(terms(lesson.report))
        return len(words & other) / (len(words | other) or 1)

    alike = sorted(kept, key=lambda each: (likeness(each), each.created), reverse=True)[:MOST_DIFFS]
    alike = alike[:1] + [each for each in alike[1:] if likeness(each) >= LEAST_LIKENESS]
    return "\n".join((*conventions(kept), *(fence(f"{each.title}\n{each.diff}") for each in alike)))


def conventions(lessons: Sequence[Lesson]) -> tuple[str, ...]:
    return next((each.conventions for each in reversed(lessons) if each.conventions), ())


@dataclass(frozen=True)
class Memory:
    """The lessons of one repository, on this machine."""

    origin: str

    @property
    def folder(self) -> Path:
        return data_dir() / "memory" / cache.digest(self.origin)

    def lessons(self) -> list[Lesson]:
        found = (cache.load(path, Lesson) for path in self.folder.glob("*.json"))
        return sorted(filter(None, found), key=lambda each: each.created)

    def accept(self, job: Job) -> None:
        """Remember a fix that was applied or merged, unless it has been rated."""
        if not (self.folder / f"{job.id}.json").exists():
            self.rate(job, correct=True)

    def notice(self, tree: Tree, jobs: Iterable[Job]) -> None:
        """Accept those fixes that have found their way into `tree`, by a merge or by hand."""
        cleared = cache.load(self.folder / _CLEARED, datetime)
        for job in jobs:
            ours = job.start.origin == self.origin and (cleared is None or job.created > cleared)
            if ours and job.ending.status == "fixed" and _holds(tree, job.ending.patch):
                self.accept(job)

    def rate(self, job: Job, *, correct: bool) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.save(self.folder / f"{job.id}.json", Lesson.of(job, wrong=not correct))

    def clear(self) -> None:
        cache.remove(self.folder)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        cache.save(self.folder / _CLEARED, datetime.now(UTC))


def _holds(tree: Tree, patch: bytes) -> bool:
    """Whether each part of a patch, with the lines around it, reads in `tree` as it would after."""
    return all(
        path not in tree if text is None else text in tree.read(path)
        for path, text in outcomes(patch)
    )
