"""`seatrial action`."""

from seatrial.action.dispatch import answer
from seatrial.action.job import commands_stopped, current_job, deliver
from seatrial.cli.failure import report
from seatrial.cli.output import err
from seatrial.cli.progress import progress


async def command() -> int:
    """Do the GitHub Action's work for the event of this job. action.yml runs it."""
    job = current_job()
    with commands_stopped():
        try:
            with progress():
                result = await answer(job)
        except Exception as error:  # here, as its message may quote the repository
            return report(error, as_json=False)
        err.print(result.check.summary)
    return deliver(result)
