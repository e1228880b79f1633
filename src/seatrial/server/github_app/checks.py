"""What each commit's check run should say, and telling GitHub until it has heard."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from uuid import UUID

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from seatrial.core.errors import CannotRun
from seatrial.github.client import GitHub
from seatrial.publish.check_run import CheckRun, Policy, not_run
from seatrial.server.database import now
from seatrial.server.github_app.installations import stop
from seatrial.server.github_app.tables import Check, Installation, Proof, Repo
from seatrial.server.github_app.tokens import every, on_repository
from seatrial.server.service import Service
from seatrial.server.tasks.submission import Order, queue
from seatrial.server.tasks.tables import ENDED, Task

NAME = "Seatrial proof"
WORST_FIRST = ("failure", "neutral", "success")
LONGEST_PAUSE = 600
BATCH = 10
WAITING = {"title": "Proving", "summary": "The tests will run with the change, and without it."}
OUTDATED = {"title": "Not proven", "summary": "No open pull request has this commit as its head."}
_UNFINISHED = Task.status.not_in(ENDED)
_REACHABLE = Installation.state == "active", Repo.removed_at.is_(None)


def find(db: Session, repo: Repo, commit: str) -> Check | None:
    return db.scalar(select(Check).where(Check.repo_id == repo.id, Check.commit == commit))


def proofs(db: Session, repo: Repo, *which: ColumnElement[bool]) -> Sequence[Proof]:
    return db.scalars(select(Proof).join(Check).where(Check.repo_id == repo.id, *which)).all()


def add(db: Session, repo: Repo, commit: str, number: int, parent: str, outsider: str) -> Proof:
    db.add(check := find(db, repo, commit) or Check(repo=db.get_one(Repo, repo.id), commit=commit))
    if not (proof := next((each for each in check.proofs if each.number == number), None)):
        check.proofs.append(proof := Proof(number=number, parent=parent, outsider=outsider))
    return proof


def request(db: Session, service: Service, proof: Proof) -> None:
    """Prove it, in place of any earlier task or answer."""
    stop(db, proof.task_id, "It is being proven afresh.")
    proof.task, proof.answer, proof.waiting_since = None, None, now()
    if not proof.outsider:
        begin(db, service, proof)
    reopen(proof.check)


def begin(db: Session, service: Service, proof: Proof) -> None:
    repo, commit, parent = proof.check.repo, proof.check.commit, proof.parent
    options = {"kind": "check", "number": proof.number, "commit": commit, "parent": parent}
    order = Order(
        "prove",
        repo_url=repo.url,
        approval_mode="auto",
        options=options | {"policy": asdict(_policy(repo)), "fork": bool(proof.outsider)},
        title=f"Check #{proof.number} at {commit[:7]}{', in the merge queue' if parent else ''}",
        credit=False,
    )
    proof.task, proof.waiting_since = queue(db, service, repo.account_id, order), None


def next_forks(db: Session) -> list[Proof]:
    """Anyone can open pull requests, so a team proves one fork's at a time.

    It is the oldest of the author who has the fewest waiting, so a flood holds up only itself.
    """
    teams = select(Repo.account_id).join(Check, Check.repo_id == Repo.id).join(Check.proofs)
    busy = teams.join(Proof.task).where(Proof.outsider != "", _UNFINISHED)
    theirs = func.count().over(partition_by=(Repo.account_id, Proof.outsider))
    waiting = teams.join(Repo.installation).add_columns(Proof.check_id, Proof.number)
    free = Installation.allowed, *_REACHABLE, Repo.account_id.not_in(busy)
    rows = waiting.where(Proof.waiting_since.is_not(None), *free)
    last_first = db.execute(rows.order_by(theirs.desc(), Proof.waiting_since.desc()))
    firsts = {team: (check_id, number) for team, check_id, number in last_first}
    return [db.get_one(Proof, key) for key in firsts.values()]


def withdraw(db: Session, proof: Proof, why: str) -> None:
    stop(db, proof.task_id, why)
    (check := proof.check).proofs.remove(proof)
    if check.proofs:
        reopen(check)


def reopen(check: Check) -> None:
    """Its run is looked up again, as GitHub may have taken a conclusion whose answer was lost."""
    check.run_id, check.due_at = None, now()


def _policy(repo: Repo) -> Policy:
    return Policy(repo.installation.require_proven, repo.installation.report_only)


def due(db: Session) -> list[UUID]:
    """The checks of which GitHub has not heard the latest, and can."""
    unanswered = Proof.waiting_since.is_not(None) | _UNFINISHED
    busy = select(Proof).outerjoin(Task).where(Proof.check_id == Check.id, unanswered)
    news = Check.due_at <= now(), Check.run_id.is_(None) | ~busy.exists()
    owed = select(Check.id).join(Repo).join(Installation).where(*news, *_REACHABLE)
    return list(db.scalars(owed.order_by(Check.due_at).limit(BATCH)))


async def report(service: Service, check_id: UUID) -> None:
    with service.db.write() as db:
        check = db.get_one(Check, check_id)
        for proof in check.proofs:
            proof.answer = proof.answer or _answer(proof, _policy(check.repo))
    ended = all(proof.answer for proof in check.proofs)
    async with on_repository(service, check.repo, {"checks": "write"}) as github:
        run_id = check.run_id or await _open(service, github, check)
        if ended:
            path = f"/repos/{check.repo.name}/check-runs/{run_id}"
            await github.write("PATCH", path, status="completed", **_conclusion(service, check))
    with service.db.write() as db:
        check = db.get_one(Check, check_id)
        check.run_id, check.failures, check.due_at = run_id, 0, None if ended else now()


def put_off(service: Service, check_id: UUID) -> None:
    """It is never given up."""
    with service.db.write() as db:
        check = db.get_one(Check, check_id)
        check.failures += 1
        check.due_at = now() + timedelta(seconds=min(2**check.failures, LONGEST_PAUSE))


def _answer(proof: Proof, policy: Policy) -> dict[str, str] | None:
    task = proof.task
    if proof.waiting_since or (task and task.status not in ENDED):
        return None
    if task and task.status != "cancelled" and task.result:
        return dict(task.result["check"])
    why = task.message if task else "Its task was deleted, or stopped before it began."
    return asdict(not_run(CannotRun(why, (task and task.hint) or "Re-run the check."), policy))


async def _open(service: Service, github: GitHub, check: Check) -> int:
    """A pending run is taken up. One that has concluded stays as the record, behind a new one."""
    path = f"/repos/{check.repo.name}/commits/{check.commit}/check-runs"
    for run in await every(github, path, "check_runs", check_name=NAME, filter="all"):
        if run["external_id"] == str(check.id) and run["status"] != "completed":
            return int(run["id"])
    run = await github.write(
        "POST",
        f"/repos/{check.repo.name}/check-runs",
        name=NAME,
        head_sha=check.commit,
        external_id=str(check.id),
        status="in_progress",
        output=WAITING,
        details_url=_page(service, next(iter(check.proofs), None)),
    )
    return int(run["id"])


def _conclusion(service: Service, check: Check) -> dict[str, object]:
    """The worst counts, or a second pull request onto a laxer base would pass the first."""
    if not check.proofs:
        return {"conclusion": "cancelled", "output": OUTDATED}
    answers = ((CheckRun(**proof.answer), proof) for proof in check.proofs if proof.answer)
    worst, proof = min(answers, key=lambda pair: WORST_FIRST.index(pair[0].conclusion))
    title = f"#{proof.number}: {worst.title}" if len(check.proofs) > 1 else worst.title
    output = {"title": title, "summary": worst.summary}
    return {"conclusion": worst.conclusion, "output": output, "details_url": _page(service, proof)}


def _page(service: Service, proof: Proof | None) -> str:
    path = f"tasks/{proof.task_id}" if proof and proof.task_id else "repositories"
    return f"{service.server.public_url}/{path}"
