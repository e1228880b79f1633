"""`seatrial task`."""

import sys
from pathlib import Path
from typing import Annotated, Literal
from uuid import UUID

from cyclopts import App, Parameter, validators
from rich.console import Console
from rich.text import Text

from seatrial.cli.options import Json, Report, read_input, read_report
from seatrial.cli.output import coloured_diff, err, out, print_json
from seatrial.cli.progress import progress
from seatrial.cli.receipt import show as show_receipt
from seatrial.core.errors import UsageError
from seatrial.core.text import plain
from seatrial.github.address import remotes
from seatrial.remote.client import Remote, open_service
from seatrial.remote.task import Task
from seatrial.repo.clones import is_url, public
from seatrial.repo.repository import open_repository

Kind = Literal["fix", "drift", "prove", "scaffold"]
Status = Literal[
    "queued", "running", "awaiting_plan", "awaiting_diff", "done", "failed", "cancelled"
]
Id = Annotated[UUID, Parameter(help="The task's id.")]
Digest = Annotated[str | None, Parameter(help="Refuse if the work is no longer what this names.")]
_SERVICE_STAGES = ("queue", "worker", "approval", "remember", "service")
_FLAGS_OF = {"prove": "--head and --patch", "scaffold": "--brand, --folder and --overwrite"}
_STYLES = {"done": "green", "failed": "red", "cancelled": "dim"}

command = App(name="task", help="Work with the service at SEATRIAL_URL, as SEATRIAL_TOKEN.")


@command.command
async def submit(
    prompt: Report = "",
    /,
    *,
    type: Kind = "fix",
    repo: str | None = None,
    base: str | None = None,
    head: str | None = None,
    patch: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    brand: str | None = None,
    folder: str | None = None,
    overwrite: bool = False,
    approval: Literal["auto", "manual"] | None = None,
    watch: bool = False,
    json: Json = False,
) -> int:
    """Queue a task, and print its id. The service works on what is pushed, not on your files.

    Parameters
    ----------
    type
        What to do.
    repo
        A git URL, or a checkout whose remote is meant. By default, here; for a site, none.
    base
        The branch to start from. By default, the repository's own.
    head
        For prove: the branch to judge.
    patch
        For prove: a patch to judge; - for standard input.
    brand
        For scaffold: the name on the site.
    folder
        For scaffold: where the site goes in the repository. By default, `site`.
    overwrite
        For scaffold: let it replace files that are there.
    approval
        `manual` pauses at the plan and at the diff. By default, the account's setting.
    watch
        Follow it to its end, as `watch` does.
    """
    for kind, given in (("prove", head or patch), ("scaffold", brand or folder or overwrite)):
        if given and type != kind:
            flags = _FLAGS_OF[kind]
            raise UsageError(f"{flags} are not for a {type} task.", f"Add --type {kind}.")
    if type == "prove" and not (prompt or head or patch):
        hint = "Give --head BRANCH, --patch FILE, or a pull request's URL."
        raise UsageError("A prove task needs a change to judge.", hint)
    async with open_service() as service:
        fields = {
            "task_type": type,
            "prompt": read_report(prompt) if prompt or type in ("fix", "scaffold") else None,
            "repo_url": await _address(repo or ".") if repo or type != "scaffold" else None,
            "base_branch": base,
            "head_branch": head,
            "patch": patch and _text_of(patch),
            "brand": brand,
            "folder": folder,
            "overwrite": overwrite or None,
            "approval_mode": approval,
        }
        with progress():
            queued = await service.submit({k: v for k, v in fields.items() if v is not None})
        if watch:
            err.print(f"Task {queued['id']}", style="dim")
            return await _watch(service, queued["id"], json)
    if json:
        print_json(queued)
    else:
        out.print(queued["id"])
        err.print(f"Queued. To follow it: seatrial task watch {queued['id']}", style="dim")
    return 0


async def _address(place: str) -> str:
    if is_url(place):
        return public(place)
    async with open_repository(place) as repo:
        if places := await remotes(repo):
            return places[0].git_url
    message = f"{repo.origin} has no remote that the service could clone."
    raise UsageError(message, "Push it, or give its URL with --repo.")


def _text_of(patch: Path) -> str:
    try:
        return read_input(patch).decode()
    except UnicodeDecodeError:
        hint = "Push the change, and name its branch with --head."
        raise UsageError("The service takes only patches in UTF-8.", hint) from None


@command.command
async def watch(id: Id, /, *, json: Json = False) -> int:
    """Show a task's stages until it ends, with exit 0 if it is done. Ctrl-C leaves it running."""
    async with open_service() as service:
        return await _watch(service, str(id), json)


async def _watch(service: Remote, id: str, json: bool) -> int:
    from seatrial.cli.fix import STAGES

    # Asked first, so that a wrong address fails now: a stream would wait for it.
    first = await service.task(id)
    with progress((*STAGES, *_SERVICE_STAGES) if first.task_type == "fix" else None):
        async for status in service.follow(id):
            if status.startswith("awaiting") and (task := await service.task(id)).awaits:
                _show_work(task, err)
                _show_next(task, err)
    last = await _present(service, id, json)
    # Work whose pull request could not be opened stays done, as a preview.
    return last.exit_code or int((first.mode, last.mode) == ("pr", "preview"))


async def _present(service: Remote, id: str, json: bool) -> Task:
    answer = await service.read(id)
    task = Task.of(answer["task"])
    if json:
        print_json(answer)
        return task
    _show_work(task, out)
    if task.proof:
        show_receipt(task.proof)
    out.print(Text.assemble("\n", _row(task)))
    cost = "unknown" if task.cost_usd is None else f"${task.cost_usd:.2f}"
    for line in (task.message, task.hint, task.pr_url, task.deployed_url, f"Cost: {cost}"):
        if line:
            out.print(plain(line))
    _show_next(task, out)
    return task


def _show_work(task: Task, console: Console) -> None:
    if task.diff and (task.awaits or task.task_type != "scaffold"):  # a site is for a browser
        console.print(coloured_diff(task.diff.encode()))
    elif task.work_plan:
        console.print(plain(task.work_plan))


def _show_next(task: Task, console: Console) -> None:
    if task.awaits:
        approval = f"approve {task.id} {task.awaits} --digest {task.digest}"
        console.print(f"To go on: seatrial task {approval}")
        console.print(f"To reject it: seatrial task cancel {task.id}")
    elif task.status == "done" and task.diff and not task.pr_url and task.task_type != "prove":
        console.print(f"To take it: seatrial task diff {task.id} | git apply")
        console.print(f"For a pull request: seatrial task promote {task.id}")


def _row(task: Task) -> Text:
    status = f"{task.status:<13}", _STYLES.get(task.status, "yellow")
    when = task.created_at[:16].replace("T", " ")
    return Text.assemble(
        f"{task.id}  ", (when, "dim"), "  ", status, f"  {task.task_type:<8}  {plain(task.title)}"
    )


@command.command(name="list")
async def list_tasks(
    *,
    status: Status | None = None,
    type: Kind | None = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gt=0))] = 25,
    json: Json = False,
) -> None:
    """List the newest tasks, with their times in UTC.

    Parameters
    ----------
    status
        Only tasks with this status.
    type
        Only tasks of this type.
    limit
        How many (25).
    """
    async with open_service() as service:
        tasks = await service.newest(limit, status=status, task_type=type)
    if json:
        print_json({"tasks": tasks})
    else:
        out.print(Text("\n").join(_row(Task.of(each)) for each in tasks) or "There are no tasks.")


@command.command
async def show(id: Id, /, *, json: Json = False) -> None:
    """Show a task as it is now: its plan or diff, its receipt and its status."""
    async with open_service() as service:
        await _present(service, str(id), json)


@command.command
async def diff(id: Id, /) -> None:
    """Print a task's diff byte for byte, for `git apply`."""
    async with open_service() as service:
        sys.stdout.buffer.write(await service.diff(str(id)))


@command.command
async def approve(
    id: Id,
    stage: Annotated[Literal["plan", "diff"], Parameter(help="What you approve.")],
    *,
    digest: Digest = None,
    json: Json = False,
) -> None:
    """Let a task that waits go on."""
    await _act(id, "approve", json, stage=stage, digest=digest)


@command.command
async def promote(id: Id, /, *, digest: Digest = None, json: Json = False) -> None:
    """Open a finished preview as a pull request, with no second run of the model."""
    await _act(id, "promote", json, digest=digest)


@command.command
async def cancel(id: Id, /, *, json: Json = False) -> None:
    """Stop a task, or reject its plan or diff."""
    await _act(id, "cancel", json)


async def _act(id: UUID, action: str, json: bool, **body: object) -> None:
    async with open_service() as service:
        task = await service.act(str(id), action, **body)
    if json:
        print_json(task)
    else:
        out.print(_row(Task.of(task)))
