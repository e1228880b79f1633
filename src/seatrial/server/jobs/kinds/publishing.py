"""The step that opens pull requests, for every kind that saves `proposals`."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from seatrial.core import events
from seatrial.core.errors import CannotRun, SeatrialError, UsageError
from seatrial.publish.proposal import Proposal
from seatrial.publish.publisher import Declined, open_publisher
from seatrial.server.jobs.messages import Data, Result
from seatrial.server.jobs.step import Run


async def publish(run: Run) -> Result:
    """Each pull request is found again by its branch, so a repeat opens no second one."""
    task, proposals = run.task, run.saved("proposals", tuple[Proposal, ...]) or ()
    if b"".join(each.patch for each in proposals) != task.diff:
        raise CannotRun("The saved change is not the diff that was shown.", "Submit a new task.")
    if not await run.token(task.site):
        raise UsageError("GitHub is not connected.", "Connect it under Settings.")
    result, earlier = task.result or {}, []
    if left := result.get("unpublished"):
        earlier = result["pull_requests"]
        proposals = tuple(each for each in proposals if each.key in left)
    opened, errors = await _open(run, proposals)
    if not (pulls := earlier + opened):
        raise next(iter(errors.values()))
    failed = {key: error for key, error in errors.items() if not isinstance(error, Declined)}
    result = result | {"pull_requests": pulls, "unpublished": list(failed)}
    declined = Result(hint=" ".join(each.message for each in errors.values()) or None)
    ending = next(map(Result.failure, failed.values()), declined)
    return replace(ending, result=result, pr_url=opened[0]["url"] if opened else None)


async def _open(
    run: Run, proposals: Sequence[Proposal]
) -> tuple[list[Data], dict[str, SeatrialError]]:
    pulls, errors = [], {}
    async with (
        run.repository() as repo,
        open_publisher(repo, run.task.base_branch, run.token) as publisher,
    ):
        subject, start = proposals[0].receipt.subject, publisher.start
        if subject.base_commit != start.commit:
            moved = f"The base is now {start.label}. The change stays on {subject.base}"
            events.emit("publish", "note", f"{moved}, where it was proven.")
        run.begin_writing()
        for proposal in proposals:
            try:
                pulls.append(asdict(await publisher.publish(proposal)))
            except SeatrialError as error:
                errors[proposal.key] = error
    return pulls, errors
