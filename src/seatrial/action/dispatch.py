"""The event says what the Action does."""

from seatrial.action.drift import look_for_drift
from seatrial.action.issue import submit_issue
from seatrial.action.job import Answer, Job
from seatrial.action.pull import prove_pull
from seatrial.core.errors import SeatrialError, UsageError
from seatrial.publish.candidate import EVENTS
from seatrial.publish.check_run import Policy, not_run

WORK = {
    **dict.fromkeys(EVENTS, prove_pull),
    **dict.fromkeys(("schedule", "workflow_dispatch"), look_for_drift),
    "issues": submit_issue,
}


async def answer(job: Job) -> Answer:
    if job.event not in WORK:
        message = f"Seatrial has nothing to do on `{job.event}`."
        raise UsageError(message, f"Run it on {', '.join(WORK)}.")
    try:
        return await WORK[job.event](job)
    except SeatrialError as error:
        return Answer(not_run(error, Policy() if job.event == "issues" else job.policy))
