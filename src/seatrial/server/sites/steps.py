"""A scaffold task's steps: `start` makes the site, and `publish` and `ship` take it to GitHub."""

import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

import msgspec

from seatrial.core import events
from seatrial.core.errors import SeatrialError
from seatrial.core.scratch import scratch_folder
from seatrial.core.text import count
from seatrial.github.client import connect
from seatrial.models.model import Model, chosen
from seatrial.publish.new_repository import Founding, found
from seatrial.repo.change import Change
from seatrial.repo.tree import Store
from seatrial.server.jobs.kinds.publishing import publish
from seatrial.server.jobs.messages import Data, Result
from seatrial.server.jobs.step import Run
from seatrial.site.make import Made, make
from seatrial.site.order import Order
from seatrial.site.placing import DEFAULT_FOLDER, ensure_free, folder_of
from seatrial.site.proposal import proposal_of
from seatrial.site.render import PAGES, PATHS

__all__ = ["publish", "ship", "start"]


@dataclass(frozen=True)
class Built:
    brand: str
    slug: str
    files: dict[str, bytes]
    seconds: int


async def start(run: Run) -> Result:
    task, options = run.task, run.task.options
    order = Order.of(options.get("brand"), task.prompt)
    folder = folder_of(options.get("folder", DEFAULT_FOLDER))
    async with AsyncExitStack() as stack:
        repo = await stack.enter_async_context(run.repository()) if task.repo_url else None
        base = await repo.at(task.base_branch or "HEAD") if repo else None
        tree = base.tree if base else Store(stack.enter_context(scratch_folder())).empty()
        ensure_free(tree, [folder + p for p in PATHS], overwrite=options.get("overwrite", False))
        settings, ledger = run.model()
        made = await make(order, Model(chosen(settings), ledger))
        answer = {"receipt": msgspec.to_builtins(made.receipt), "usage": ledger.usage.as_json()}
        if not made.receipt.passed:
            return _refused(made, answer)
        change = Change(tree, tree.with_files({folder + p: d for p, d in made.files.items()}))
        key = f"site for {made.order.brand}\n{task.id}"
        run.save(
            site=Built(made.order.brand, made.order.slug, dict(made.files), int(time.time())),
            proposals=[proposal_of(made, base, change, key)] if base else [],
        )
        blanks = count(len(made.receipt.placeholders), "placeholder")
        return Result(
            "built",
            f"{count(len(PAGES), 'page')} passed their checks, with {blanks} to fill in.",
            then="publish",
            approve="diff",
            diff=change.patch,
            result=answer,
            base_branch=base.name if base else None,
        )


def _refused(made: Made, answer: Data) -> Result:
    failed = ", ".join(check.name for check in made.receipt.checks if not check.passed)
    message = f"The site failed a check ({failed}), so it is not live."
    return Result("failed", message, "Try again. It cost no credit.", ok=False, result=answer)


async def ship(run: Run) -> Result:
    """Whatever GitHub says, the task stays done: a refusal is only the answer to this request."""
    task, built, wish = run.task, run.saved("site", Built), run.task.state["ship"]
    assert built
    about = f"A site made with Seatrial ({task.id})"
    title = f"Add a site for {built.brand}"
    founding = Founding(wish["name"], wish["private"], about, title, built.seconds)
    with events.stage("ship", f"A new repository, {founding.name}") as stage:
        try:
            async with connect(task.site, run.token) as github:
                run.begin_writing()
                answer = {"url": await found(github, founding, built.files)}
        except SeatrialError as error:
            answer = {"error": error.message, "hint": error.hint}
        stage.output, stage.failed = answer.get("url") or answer["error"], "error" in answer
    return Result(result=(task.result or {}) | {"repository": wish | answer})
