"""The task behind a check run. It has no model, and a token that can only read."""

from dataclasses import replace

import msgspec

from seatrial.github.address import Item
from seatrial.github.client import connect
from seatrial.github.transport import fetch
from seatrial.publish.candidate import Candidate, judge
from seatrial.publish.check_run import Policy, conclude
from seatrial.repo.change import Change
from seatrial.server.jobs.fetching import admit
from seatrial.server.jobs.kinds.prove import judged
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.step import Run

FORK = "It comes from a fork, so it had only the variables and registries that are open to forks."


async def start(run: Run) -> Result:
    options, address = run.task.options, run.address
    assert address
    pull = Item(address, "pull", options["number"])
    candidate = Candidate(pull, options["commit"], options["parent"])
    async with run.repository() as repo, connect(address.site, run.token) as github:
        # Anyone can send a pull request, so its size is held to the repository's limit too.
        await fetch(github, repo, address, candidate.commit)
        admit(repo.store.tree(candidate.commit), run.task.allowance)
        judgement = await judge(github, repo, candidate, run.task.settings)
        subject = judgement.receipt.subject
        change = Change(repo.store.tree(subject.base_tree), repo.store.tree(subject.head_tree))
        result = judged(judgement.receipt, change.patch)
    check = conclude(judgement, msgspec.convert(options["policy"], Policy))
    if run.task.fork:
        check = replace(check, summary=f"{check.summary}\n\n{FORK}")
    return replace(result, result={"check": msgspec.to_builtins(check)})
