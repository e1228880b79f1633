"""What the steps of a fix need that is not data: the repository, the gate and the models."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from seatrial.core import events
from seatrial.core.config import Settings
from seatrial.core.text import clip
from seatrial.fix.editing import Bounds
from seatrial.fix.job import Job
from seatrial.fix.veil import DIFFERS, WITHHELD, veiled
from seatrial.models.ledger import Ledger
from seatrial.models.model import Model, chosen, introduce
from seatrial.proof.gate import Gate, open_gate
from seatrial.repo.repository import Repository, Snapshot
from seatrial.repo.tree import Tree
from seatrial.stacks.results import Pick, Result

MOST_FAILURES_SHOWN = 3


@dataclass(frozen=True)
class Trial:
    """What running some test files showed."""

    failures: tuple[Result, ...]
    ran: int
    error: str
    told: str = ""
    """What a model reads in place of the failures, where those could hold a secret."""

    def __str__(self) -> str:
        if self.told:
            return self.told
        shown = self.failures[:MOST_FAILURES_SHOWN]
        lines = [f"{each.id}\n{clip(each.message, 3600 // len(shown))}" for each in shown]
        if more := self.failures[MOST_FAILURES_SHOWN:]:
            lines.append(clip(f"Also failing: {', '.join(each.id for each in more)}", 400))
        return "\n\n".join(lines) or clip(self.error)


@dataclass(frozen=True)
class Session:
    repo: Repository
    base: Snapshot
    gate: Gate
    veiled: Gate | None
    """The same gate without the secret files, if there are any."""
    bounds: Bounds
    ledger: Ledger
    model: Model
    strong_model: Model
    ready: asyncio.Task[None]
    """Loads the models beside other work, and names them before anything is spent."""
    save: Callable[[Job], None]
    """Called with each reply. Giving a step the last job that it saved resumes that step."""

    async def trial(self, tree: Tree, files: Sequence[str], unlike: Tree | None = None) -> Trial:
        """Run test files. Tests that also fail in `unlike` do not count as failures."""
        real = await _trial(self.gate, tree, files, unlike)
        if not self.veiled or not (real.failures or real.error):
            return real
        told = str(await _trial(self.veiled, tree, files, unlike))
        note = "" if told == str(real) else DIFFERS if told else WITHHELD
        return replace(real, told=f"{told}\n{note}".strip())


async def _trial(gate: Gate, tree: Tree, files: Sequence[str], unlike: Tree | None) -> Trial:
    old = [Pick(path) for path in files if unlike and path in unlike]
    runs = [gate.run(tree, [Pick(path) for path in files])]
    runs += [gate.run(unlike, old)] if unlike and old else []
    run, *others = await asyncio.gather(*runs)
    known = {each.id for other in others for each in other.results if each.status == "failed"}
    failed = (each for each in run.results if each.status == "failed" and each.id not in known)
    return Trial(tuple(failed), sum(each.status != "skipped" for each in run.results), run.error)


@asynccontextmanager
async def open_session(
    repo: Repository,
    job: Job,
    settings: Settings,
    save: Callable[[Job], None] = lambda job: None,
    config: Path | None = None,
) -> AsyncIterator[Session]:
    base, ledger = await job.start.restore(repo), Ledger(settings.budget, job.spent)
    model = Model(chosen(settings), ledger)
    strong = Model(settings.strong_model, ledger) if settings.strong_model else model

    async def announce() -> None:
        events.emit("model", "note", await introduce([model, strong]))

    ready = asyncio.create_task(announce())
    try:
        async with open_gate(repo, base, settings, config) as gate:
            bounds = Bounds(gate, base.tree, job.options)
            yield Session(
                repo, base, gate, veiled(gate), bounds, ledger, model, strong, ready, save
            )
    finally:
        ready.cancel()
        await asyncio.gather(ready, return_exceptions=True)
