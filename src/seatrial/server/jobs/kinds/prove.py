"""A proof of someone else's change: a branch, a patch, a pull request or the bundled example."""

import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import seatrial
from seatrial.core import cache
from seatrial.core.errors import UsageError
from seatrial.github.address import pull_at
from seatrial.github.items import open_pull
from seatrial.proof.receipt import Receipt
from seatrial.proof.request import find_change, prove_change
from seatrial.repo.change import Change
from seatrial.repo.git import git
from seatrial.repo.repository import Repository, Snapshot, open_repository
from seatrial.server.jobs.fetching import admit
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.step import Run

LONGEST_DIFF = 5_000_000
Found = tuple[Repository, Snapshot, Snapshot]


async def start(run: Run) -> Result:
    async with _example() if run.task.options.get("example") else _change(run) as found:
        repo, base, head = found
        admit(head.tree, run.task.allowance)
        receipt = await prove_change(repo, base, head, run.task.settings)
        return judged(receipt, Change(base.tree, head.tree).patch)


def judged(receipt: Receipt, patch: bytes = b"") -> Result:
    """The end of a task that only proves."""
    todo = next((each.todo for each in receipt.open_findings), "")
    diff = patch if 0 < len(patch) <= LONGEST_DIFF else None
    proven = receipt.verdict == "proven"
    return Result(receipt.verdict, receipt.summary[0], todo, proven, diff=diff, receipt=receipt)


@asynccontextmanager
async def _change(run: Run) -> AsyncIterator[Found]:
    task, options = run.task, run.task.options
    url = options.get("pull")
    if url and not _belongs(url, run):
        hint = f"Give a pull request of that repository, on {task.site}."
        raise UsageError(f"{url} is not a pull request of {task.repo_url}.", hint)
    async with AsyncExitStack() as stack:
        repo = await stack.enter_async_context(run.repository())
        if url:
            pull = await stack.enter_async_context(open_pull(url, run.token))
            repo, base, head = pull.repo, pull.base, pull.head
        elif branch := options.get("head_branch"):
            base, head = await repo.fork_point(task.base_branch, branch), await repo.at(branch)
        else:
            patch = options["patch"].encode(errors="surrogateescape")
            base, head = await find_change(repo, task.base_branch, patch)
        admit(base.tree, task.allowance)
        if base.tree == head.tree:
            raise UsageError(f"There is no change against {base.label}.", "Name another base.")
        yield repo, base, head


def _belongs(url: str, run: Run) -> bool:
    return bool(
        run.address and pull_at(url).repository.git_url.lower() == run.address.git_url.lower()
    )


def examples() -> Path:
    """The wheel carries them inside the package; a clone has them at its root."""
    package = Path(seatrial.__file__).parent
    return (
        package / "examples" if (package / "examples").is_dir() else package.parents[1] / "examples"
    )


@asynccontextmanager
async def _example() -> AsyncIterator[Found]:
    async def commit(folder: Path) -> None:
        shutil.copytree(examples() / "signup", folder / "signup")
        author = "-c", "user.name=Seatrial", "-c", "user.email=seatrial@noreply.invalid"
        for step in ("init -q -b main", "add *.py *.toml", "commit -q -m Example"):
            await git(folder / "signup", *author, "--no-literal-pathspecs", *step.split())

    patch = (examples() / "patches/honest.patch").read_bytes()
    async with (
        cache.entry("example", cache.digest(patch), commit) as folder,
        open_repository(folder / "signup") as repo,
    ):
        yield repo, *await find_change(repo, None, patch)
