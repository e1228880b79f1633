"""The step that opens pull requests, for every kind that saves `proposals`."""

from dataclasses import asdict

from seatrial.core.errors import CannotRun, UsageError
from seatrial.publish.proposal import Proposal
from seatrial.publish.publisher import Declined, Published, open_publisher
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.step import Run


async def publish(run: Run) -> Result:
    """Each pull request is found again by its branch, so a repeat opens no second one."""
    task, proposals = run.task, run.saved("proposals", tuple[Proposal, ...]) or ()
    if b"".join(each.patch for each in proposals) != task.diff:
        raise CannotRun("The saved change is not the diff that was shown.", "Submit a new task.")
    if not await run.token(task.site):
        raise UsageError("GitHub is not connected.", "Connect it under Settings.")
    pulls: list[Published] = []
    declined: list[Declined] = []
    async with (
        run.repository() as repo,
        open_publisher(repo, task.base_branch, run.token) as publisher,
    ):
        for proposal in proposals:
            try:
                pulls.append(await publisher.publish(proposal))
            except Declined as error:
                declined.append(error)
    if not pulls:
        raise declined[0]
    result = (task.result or {}) | {"pull_requests": list(map(asdict, pulls))}
    hint = " ".join(each.message for each in declined) or None
    return Result(hint=hint, result=result, pr_url=pulls[0].url)
