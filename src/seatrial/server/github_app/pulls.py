"""The events that start, repeat or end the proof of a pull request."""

import msgspec
from sqlalchemy.orm import Session

from seatrial.github.items import Pull
from seatrial.publish.candidate import candidate_of
from seatrial.server.github_app import checks
from seatrial.server.github_app.events import Effect, Event, Ignored
from seatrial.server.github_app.tables import ONLY, App, Check, Proof
from seatrial.server.github_app.tokens import on_repository
from seatrial.server.jobs.merges import record_pull

READ = {"pull_requests": "read"}


async def changed(event: Event) -> Effect:
    """It acts on the pull request as it is now, whatever the event says has happened."""
    told = event.payload.pull_request
    assert told
    async with on_repository(event.service, event.repo, READ) as github:
        pull, outsider = await event.pull(github, told.number)
    if (pull.head_commit, pull.state == "open") != (told.head.sha, told.state == "open"):
        event.allow_for_lag()
    return lambda db: _follow(db, event, pull, outsider, afresh=event.payload.action == "edited")


async def accepted(event: Event) -> Effect:
    """An acceptance was written, edited or deleted. The proof itself reads which ones hold."""
    issue, comment = event.payload.issue, event.payload.comment
    assert issue and comment
    async with on_repository(event.service, event.repo, READ) as github:
        # A writer can delete the acceptance of someone who has since lost their access.
        await event.writer(github, comment.user, event.payload.sender)
        pull, outsider = await event.pull(github, issue.number)
    return lambda db: _follow(db, event, pull, outsider, afresh=True)


def _follow(db: Session, event: Event, pull: Pull, outsider: str, *, afresh: bool) -> str:
    repo, head = event.repo, pull.head_commit
    proofs = checks.proofs(db, repo, Proof.number == pull.number)
    record_pull(db, pull.url, pull.state, repo.account_id)
    if pull.state != "open":
        for proof in proofs:
            checks.withdraw(db, proof, f"The pull request was {pull.state}.")
        return f"It is {pull.state}."
    own = {proof.check.commit: proof for proof in proofs if not proof.parent}
    for outdated in own.keys() - {head}:
        checks.withdraw(db, own[outdated], f"{head[:7]} was pushed after it.")
    if head in own and not afresh:
        return f"{head[:7]} has its check already."
    queued = [proof for proof in proofs if proof.parent and afresh]
    for proof in (checks.add(db, repo, head, pull.number, "", outsider), *queued):
        checks.request(db, event.service, proof)
    return f"Checking {head[:7]}."


async def queued(event: Event) -> Effect:
    """A writer has chosen to merge it, so even a fork's change is now the team's own."""
    candidate = candidate_of(event.repo.address, msgspec.to_builtins(event.payload))
    number, commit = candidate.pull.number, candidate.commit

    def effect(db: Session) -> str:
        if event.payload.action == "checks_requested":
            proof = checks.add(db, event.repo, commit, number, candidate.parent, "")
            checks.request(db, event.service, proof)
            return f"Checking {commit[:7]}, which is #{number} in the merge queue."
        for proof in checks.proofs(db, event.repo, Check.commit == commit, Proof.parent != ""):
            checks.withdraw(db, proof, "It left the merge queue.")
        return f"#{number} left the merge queue."

    return effect


async def rerun(event: Event) -> Effect:
    """By its commit, as the payload names no pull request that comes from a fork."""
    run = event.payload.check_run or event.payload.check_suite
    assert run

    def effect(db: Session) -> str:
        check = checks.find(db, event.repo, run.head_sha)
        if check is None or run.app.id != db.get_one(App, ONLY).github_id:
            raise Ignored("That is not a check of this App's.")
        checks.reopen(check)
        for proof in check.proofs:
            checks.request(db, event.service, proof)
        return f"Checking {check.commit[:7]} again."

    return effect
