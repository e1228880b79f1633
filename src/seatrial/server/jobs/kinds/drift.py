"""Drift: `start` finds and repairs, and `publish` opens a pull request for each advisory."""

from collections import Counter
from dataclasses import fields, replace
from pathlib import Path

import msgspec

from seatrial.core import events
from seatrial.core.errors import CannotRun
from seatrial.core.text import count
from seatrial.drift.advisory import Advisory, load_advisories
from seatrial.drift.fix import MOST_CALLS, Repair, fix
from seatrial.drift.pulls import proposal_of
from seatrial.drift.scan import Scan, scan
from seatrial.publish.proposal import Proposal
from seatrial.repo.repository import Repository, Snapshot
from seatrial.server.jobs.kinds.publishing import publish
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.step import Run

__all__ = ["publish", "start"]
UNAGREED = "The fix updates the project's own tests, which a person has to agree to."


async def start(run: Run) -> Result:
    """The option `advisories` names the ids to look at, and `scan` repairs nothing."""
    task = run.task
    every = load_advisories([Path(each) for each in task.advisories])
    known = [x for x in every if x.id in task.options.get("advisories", [x.id])]
    async with run.repository() as repo:
        base = await repo.at(task.base_branch or "HEAD")
        with events.stage("scan") as stage:
            found = await scan(base.tree, known)
            stage.output = count(len(found.sites), "call site")
        if task.options.get("scan"):
            return _report(found, base, "scanned")
        repairs = await _repair(run, repo, base, found.advisories)
    sites = tuple(site for repair in repairs for site in repair.sites)
    proposals = [
        proposal_of(advisory, repair, repair.receipt)
        for advisory, repair in zip(found.advisories, repairs, strict=True)
        if repair.receipt
    ]
    return _repaired(run, Repair(**vars(replace(found, sites=sites))), base, proposals)


async def _repair(
    run: Run, repo: Repository, base: Snapshot, advisories: tuple[Advisory, ...]
) -> list[Repair]:
    """Each advisory on its own, as its pull request may be merged without the others."""
    settings, ledger = run.task.settings, None
    if advisories and run.task.allowance.drift_with_model:
        try:
            settings, ledger = run.model()
            ledger.budget = replace(ledger.budget, calls=min(ledger.budget.calls, MOST_CALLS))
        except CannotRun as error:
            events.emit("fix", "note", f"{error.message} Only recipes are used.")
    return [_proven(await fix(repo, base, [x], settings, ledger=ledger)) for x in advisories]


def _proven(repair: Repair) -> Repair:
    if not repair.receipt or repair.receipt.verdict == "proven":
        return repair
    sites = (replace(x, outcome="manual", reason=UNAGREED) if x.by else x for x in repair.sites)
    return replace(repair, sites=tuple(sites), patch="", receipt=None)


def _report(found: Scan, base: Snapshot, outcome: str, **more: object) -> Result:
    tally = Counter(site.outcome for site in found.sites)
    figures = ", ".join(f"{number} {name}" for name, number in tally.items())
    message = f"{count(len(found.sites), 'call site')}{': ' if figures else ''}{figures}."
    scanned = {each.name: getattr(found, each.name) for each in fields(Scan)}
    result = msgspec.to_builtins(scanned | {"commit": base.commit} | more)
    return Result(outcome, message, result=result, base_branch=base.name)


def _repaired(run: Run, whole: Repair, base: Snapshot, proposals: list[Proposal]) -> Result:
    if not proposals:
        outcome = {0: "already-handled", 1: "manual", 3: "cannot-test"}[whole.exit_code]
        return replace(_report(whole, base, outcome), ok=not whole.exit_code)
    run.save(proposals=proposals)
    receipts = {each.key: each.receipt for each in proposals}
    result = _report(whole, base, "partly-fixed" if whole.exit_code else "fixed", receipts=receipts)
    if len(proposals) > 1:
        apart = f"Each of the {len(proposals)} advisories' fixes is proven on its own."
        result = replace(result, message=f"{result.message} {apart}")
    diff = b"".join(each.patch for each in proposals)
    return replace(result, diff=diff, receipt=proposals[0].receipt, then="publish", approve="diff")
