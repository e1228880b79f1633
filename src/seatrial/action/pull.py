"""A pull request, or its entry in the merge queue, is proven."""

import json
import tempfile
from functools import partial

import msgspec

from seatrial.action.contents import fetch_contents
from seatrial.action.job import Answer, Job, variable
from seatrial.action.machine import sandboxed_settings
from seatrial.github.client import connect
from seatrial.publish.candidate import candidate_of, judge
from seatrial.publish.check_run import conclude
from seatrial.repo.repository import open_repository


async def prove_pull(job: Job) -> Answer:
    candidate, settings = candidate_of(job.repository, job.payload), await sandboxed_settings()
    # A clone of its own: whatever is in the workspace, the pull request may have put it there.
    async with (
        connect(job.repository.site) as github,
        open_repository(job.repository.git_url, github.git_env) as repo,
    ):
        complete = partial(fetch_contents, github, repo, job.repository)
        judgement = await judge(github, repo, candidate, settings, _workflow(job), complete)
    receipt, folder = judgement.receipt, variable("RUNNER_TEMP")
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=folder, delete=False) as file:
        json.dump(msgspec.to_builtins(receipt), file)
    outputs = {"verdict": receipt.verdict, "receipt": file.name}
    return Answer(conclude(judgement, job.policy), outputs, receipt.open_findings)


def _workflow(job: Job) -> str:
    """From OWNER/NAME/PATH@REF. A ruleset's workflow may be in another repository."""
    owner, name, rest = variable("GITHUB_WORKFLOW_REF").split("/", 2)
    return rest.partition("@")[0] if f"{owner}/{name}" == str(job.repository) else ""
