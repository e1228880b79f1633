"""What a required check proves: the tree that would land, against the tree that it lands on."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.markdown import code
from seatrial.core.text import clip, some
from seatrial.github.address import Address, Item
from seatrial.github.client import GitHub
from seatrial.github.items import Pull
from seatrial.github.transport import branch_tip, fetch
from seatrial.proof.receipt import Receipt
from seatrial.publish.acceptance import Acceptance, acceptances
from seatrial.publish.judging import judge_change
from seatrial.repo.git import line, try_git
from seatrial.repo.repository import Repository, Snapshot

EVENTS = ("pull_request", "pull_request_target", "merge_group")
MOST_VOID = 3


@dataclass(frozen=True)
class Candidate:
    """A pull request at one commit, or its entry in the merge queue."""

    pull: Item
    commit: str
    """The commit that the check is reported on."""
    parent: str = ""
    """In the queue: the base branch, with the entries that are ahead."""


@dataclass(frozen=True)
class Judgement:
    receipt: Receipt
    head: str
    """The pull request's own commit, which an acceptance has to name."""
    edits_check: bool = False
    """Whether the change edits the workflow that checks it, and nobody accepted that."""


def candidate_of(repository: Address, payload: Any) -> Candidate:
    """From the payload of one of the `EVENTS`."""
    if pull := payload.get("pull_request"):
        return Candidate(Item(repository, "pull", pull["number"]), pull["head"]["sha"])
    group = payload["merge_group"]
    # The payload names its pull request nowhere else.
    if not (named := re.search(r"/pr-(\d+)-[0-9a-f]+$", group["head_ref"])):
        hint = "Take the pull request out of the queue, and add it again."
        raise CannotRun(f"The merge group {group['head_ref']} names no pull request.", hint)
    return Candidate(Item(repository, "pull", int(named[1])), group["head_sha"], group["base_sha"])


async def judge(
    github: GitHub,
    repo: Repository,
    candidate: Candidate,
    settings: Settings,
    workflow: str = "",
    complete: Callable[[Snapshot, Snapshot], Awaitable[None]] | None = None,
) -> Judgement:
    """Judge a candidate, with the acceptances that hold for it.

    `workflow` is the path of the file that runs this check, if the repository holds one, and
    `complete` fetches what the base and the head hold only by reference.
    """
    address, number = candidate.pull.repository, candidate.pull.number
    pull = Pull.of(await github.get(f"/repos/{address}/pulls/{number}"))
    # A push takes a pull request out of the queue, so its present head is the one that is in it.
    own = pull.head_commit if candidate.parent else candidate.commit
    said = await acceptances(github, address, number, own)
    accept = {id for each in said if not each.void for id in each.findings}
    base, head = await _change(github, repo, candidate, pull.base)
    if complete:
        await complete(base, head)
    receipt = await judge_change(repo, base, head, settings, accept, workflow)
    edits = any((f.kind, f.file) == ("check-disabled", workflow) for f in receipt.open_findings)
    return Judgement(_with_record(receipt, said, own), own, edits and bool(workflow))


async def _change(
    github: GitHub, repo: Repository, candidate: Candidate, branch: str
) -> tuple[Snapshot, Snapshot]:
    async def at(commit: str) -> Snapshot:
        # By its id, as a fork's branch is not in this repository and a ref may have moved on.
        await fetch(github, repo, candidate.pull.repository, commit)
        return Snapshot(commit, repo.store.tree(commit), commit)

    head = await at(candidate.commit)
    if candidate.parent:
        return await at(candidate.parent), head
    # Not the fork point: an author chooses that, and with it older tests and settings.
    base = await branch_tip(github, repo, candidate.pull.repository, branch)
    done = await try_git(repo.store.folder, "merge-tree", "--write-tree", base.commit, head.commit)
    if done.code == 1:
        hint = f"Merge {branch} into it or rebase it, and push."
        raise UsageError(f"The pull request has conflicts with {base.label}.", hint)
    if not done.ok:
        message = f"Cannot merge the pull request into {base.label}: {clip(done.output, 300)}"
        raise CannotRun(message, "That takes a commit in common, and git 2.38 or later.")
    return base, replace(head, tree=repo.store.tree(line(done.stdout)))


def _with_record(receipt: Receipt, said: Sequence[Acceptance], commit: str) -> Receipt:
    """In the summary, as that is the part of a receipt that no page leaves out."""
    settled = {each.id for each in receipt.findings if each.accepted}
    record = [
        f"{code(each.by)} accepted {some(ids, 20)} for {commit[:7]}: {each.url}"
        for each in said
        if not each.void and (ids := [id for id in each.findings if id in settled])
    ]
    void = [f"{each.url} accepts nothing, as {each.void}." for each in said if each.void]
    return replace(receipt, summary=(*receipt.summary, *record, *void[-MOST_VOID:]))
