"""A finished fix, as a pull request."""

from dataclasses import replace

from seatrial.fix.job import Job
from seatrial.publish.proposal import Part, Proposal


def proposal_of(job: Job) -> Proposal:
    assert job.ending.receipt and job.draft.plan
    models = ", ".join(dict.fromkeys(each.model for each in job.spent.exchanges.values()))
    parts = (
        Part("Cause", job.draft.plan.cause),
        Part("Explanation", job.draft.summary),
        Part("Model", f"{models}: {job.spent.usage}. Review: {job.ending.review}."),
    )
    # The usual command names a file of this machine, and the pull request is the change itself.
    receipt = replace(job.ending.receipt, repeat=f"seatrial prove --base {job.start.commit[:12]}")
    return Proposal(job.issue or job.report, job.title, job.ending.patch, receipt, parts, job.issue)
