"""Issues and pull requests, by their URL or their branch."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from seatrial.core.errors import CannotRun, UsageError
from seatrial.github.address import Address, Item, pull_at
from seatrial.github.client import GitHub, connect
from seatrial.github.token import TokenSource, users_token
from seatrial.github.transport import branch_tip, fetch, merge_base
from seatrial.repo.repository import Repository, Snapshot, open_repository


@dataclass(frozen=True)
class Pull:
    url: str
    number: int
    title: str
    body: str
    state: str
    """open, closed or merged."""
    draft: bool
    labels: tuple[str, ...]
    base: str
    """The branch that it would be merged into."""
    base_commit: str
    head_commit: str

    @classmethod
    def of(cls, answer: Any) -> "Pull":
        return cls(
            answer["html_url"],
            answer["number"],
            answer["title"],
            answer["body"] or "",
            "merged" if answer["merged_at"] else answer["state"],
            answer.get("draft", False),
            tuple(label["name"] for label in answer["labels"]),
            answer["base"]["ref"],
            answer["base"]["sha"],
            answer["head"]["sha"],
        )


@dataclass(frozen=True)
class PullChange:
    pull: Pull
    repo: Repository
    base: Snapshot
    """Where its head left the base branch."""
    head: Snapshot


async def read_issue(issue: Item, token: TokenSource = users_token) -> str:
    """An issue's title and text, as a bug report."""
    async with connect(issue.repository.site, token) as github:
        answer = await github.get(f"/repos/{issue.repository}/issues/{issue.number}")
    if "pull_request" in answer:
        hint = f"To judge it, run `seatrial prove {answer['html_url']}`."
        raise UsageError(f"{issue.url} is a pull request, not an issue.", hint)
    return report_of(answer)


def report_of(issue: Any) -> str:
    return f"{issue['title']}\n\n{issue.get('body') or ''}".replace("\r\n", "\n").strip()


async def find_pull(github: GitHub, address: Address, owner: str, branch: str) -> Pull | None:
    """The open pull request from a branch, or else its latest."""
    head = f"{owner}:{branch}"
    found = await github.get(f"/repos/{address}/pulls", head=head, state="all", per_page="100")
    pulls = map(Pull.of, found)
    return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)


@asynccontextmanager
async def open_remote(
    address: Address, token: TokenSource = users_token
) -> AsyncIterator[Repository]:
    """The cached clone of a repository, which may be private."""
    async with connect(address.site, token) as github:
        env = github.git_env
    async with open_repository(address.git_url, env) as repo:
        yield repo


@asynccontextmanager
async def open_pull(url: str, token: TokenSource = users_token) -> AsyncIterator[PullChange]:
    item = pull_at(url)
    address = item.repository
    async with connect(address.site, token) as github:
        pull = Pull.of(await github.get(f"/repos/{address}/pulls/{item.number}"))
        async with open_repository(address.git_url, github.git_env) as repo:
            # A fork's branch is not in this repository, or is another one of the same name.
            commit = await fetch(github, repo, address, f"refs/pull/{pull.number}/head")
            if commit != pull.head_commit:
                raise CannotRun(f"{pull.url} was pushed to while it was read.", "Run this again.")
            head = Snapshot(commit, repo.store.tree(commit), f"pull/{pull.number}")
            base = await merge_base(repo, await _target(github, repo, address, pull), commit)
            yield PullChange(pull, repo, base, head)


async def _target(github: GitHub, repo: Repository, address: Address, pull: Pull) -> Snapshot:
    if pull.state == "open":
        return await branch_tip(github, repo, address, pull.base)
    # The branch may be gone by now, or hold the change itself.
    await fetch(github, repo, address, pull.base_commit)
    return Snapshot(pull.base_commit, repo.store.tree(pull.base_commit), pull.base)
