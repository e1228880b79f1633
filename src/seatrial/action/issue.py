"""A labelled issue goes to a Seatrial service, which has to end with a pull request."""

from seatrial.action.job import Answer, Job, given, set_outputs, variable
from seatrial.core.errors import UsageError
from seatrial.core.markdown import code, fence
from seatrial.github.client import connect
from seatrial.github.items import report_of
from seatrial.proof.markdown import markdown
from seatrial.publish.acceptance import may_write
from seatrial.publish.check_run import RECEIPT_SHARE, Policy, failing, passing
from seatrial.remote.client import open_service
from seatrial.remote.task import Task


async def submit_issue(job: Job) -> Answer:
    label, added = given("label"), job.payload.get("label") or {}
    if job.payload["action"] != "labeled" or added.get("name", "").lower() != label.lower():
        title = f"Nothing to do: this event did not add the label {code(label)}."
        return Answer(passing(title, title))
    if not (variable("SEATRIAL_URL") and variable("SEATRIAL_TOKEN")):
        message = "Fixing an issue takes a Seatrial service."
        raise UsageError(message, "Set the inputs `server-url` and `server-token`.")
    await _require_writer(job)
    # From the event, so that the text is what was labelled, whatever it was edited to since.
    issue = job.payload["issue"]
    submission = {"repo_url": job.repository.git_url, "prompt": report_of(issue)}
    async with open_service() as service:
        queued = await service.submit(submission | {"issue_url": issue["html_url"]})
        set_outputs({"task-id": (id := queued["id"])})
        if queued["mode"] != "pr":
            await service.act(id, "cancel")
            hint = "Connect GitHub in the token's account, on a plan with pull requests."
            raise UsageError("The service can only preview a fix for this repository.", hint)
        async for _ in service.follow(id):
            pass
        return _answer(await service.task(id))


async def _require_writer(job: Job) -> None:
    """A triager can add labels too, and an issue form adds them for anybody."""
    login = job.payload["sender"]["login"]
    async with connect(job.repository.site) as github:
        if not await may_write(github, job.repository, login):
            hint = "Have someone with write access read the issue, and add the label again."
            raise UsageError(f"{login} added the label, but cannot write here.", hint)


def _answer(task: Task) -> Answer:
    receipt = markdown(task.proof, RECEIPT_SHARE) if task.proof else ""
    if task.status == "done" and task.pr_url:
        title = f"Pull request: {task.pr_url}"
        return Answer(passing(title, title, receipt), {"pr-url": task.pr_url})
    title = f"No pull request: the task ended as {task.outcome or task.status}."
    why = fence(f"{task.message}\n{task.hint}")
    return Answer(failing(Policy(), title, f"**{title}**", why, receipt))
