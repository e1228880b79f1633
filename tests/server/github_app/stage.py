"""A service with its App installed, and the things that people do to it on GitHub."""

import json
from dataclasses import dataclass
from datetime import timedelta
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update
from sqlalchemy.orm import undefer

from seatrial.server.accounts.tables import Account, GitHubLink, Member
from seatrial.server.database import now
from seatrial.server.github_app import chore
from seatrial.server.github_app.tables import App, Check, Delivery, Repo
from seatrial.server.jobs.turn import take_turn
from seatrial.server.tasks.tables import Task
from tests.helpers import commit, git, write
from tests.server.accounts.signing import signed_in
from tests.server.github_app.fake_app import APP_ID, OWNERS, SECRET, example, pem, signature
from tests.server.harness import add_person, finished
from tests.server.jobs.driving import taken

GRAPH, DISPATCH = "meta-graph-v21-to-v26", "github-workflow-dispatch-204-to-200"
_DATABASES = "sqlite", pytest.param("postgresql", marks=pytest.mark.slow)
on_both = pytest.mark.parametrize("database_url", _DATABASES, indirect=True)


def register(service, site):
    app = App(github_id=APP_ID, owner_id=OWNERS["acme"], name="Seatrial", url=f"{site}/apps/s")
    app.sealed_key = service.vault.seal(pem(), app.label("key"))
    app.sealed_secret = service.vault.seal(SECRET, app.label("webhook"))
    with service.db.write() as db:
        db.add(app)


def deliver(client, event, payload, guid=None, **headers):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    own = {"x-github-event": event, "x-github-delivery": guid or str(uuid4())}
    own |= {"x-hub-signature-256": signature(body), "content-type": "application/json"}
    return client.post("/github/webhook", content=body, headers=own | headers)


@dataclass
class Stage:
    app: object
    github: object
    hosted: object
    root: object

    def __post_init__(self):
        self.service, self.client = self.app.state.service, TestClient(self.app)
        self.installed = self.github.install(self.hosted)
        register(self.service, self.github.site)

    def all(self, table, *where):
        with self.service.db.read() as db:
            return db.scalars(select(table).where(*where).options(undefer("*"))).all()

    def tasks(self, kind):
        return sorted(self.all(Task, Task.task_type == kind), key=lambda task: task.created_at)

    def set(self, table, *where, **values):
        with self.service.db.write() as db:
            db.execute(update(table).where(*where).values(values))

    @property
    def team(self):
        (team,) = self.all(Account, Account.team, Account.name == self.installed.login)
        return team

    @property
    def outcome(self):
        return max(self.all(Delivery), key=lambda each: each.received_at).outcome

    def send(self, event, action=None, guid=None, hosted=None, installed=None, **facts):
        hosted = hosted or self.hosted
        where = {"id": hosted.id, "full_name": hosted.full_name, "default_branch": "main"}
        facts |= {"repository": where, "installation": {"id": (installed or self.installed).id}}
        answer = deliver(self.client, event, example(event, action, **facts), guid)
        assert answer.status_code == 202, answer.text

    def tell(self, *what, **facts):
        self.send(*what, **facts)
        self.tend()

    def tend(self):
        chore.tend(self.service)

    def later(self):
        """All that was put off is due, and GitHub's API has had its time to catch up."""
        for column in (Delivery.due_at, Check.due_at, Repo.scan_due):
            self.set(column.class_, column.is_not(None), **{column.key: now()})
        for each in self.all(Delivery, Delivery.due_at.is_not(None)):
            earlier = each.received_at - timedelta(minutes=1)
            self.set(Delivery, Delivery.guid == each.guid, received_at=earlier)
        self.tend()

    def survey(self):
        self.set(App, stale_at=now())
        self.tend()

    def work(self, kind):
        """A worker carries out the tasks of a type."""
        while queued := self.all(Task, Task.task_type == kind, Task.status == "queued"):
            take_turn(taken(self.service, queued[0].id))
        self.tend()

    def conclude(self, task, conclusion):
        """As if a worker had proven it."""
        check = {"conclusion": conclusion, "title": "A title", "summary": "A summary"}
        finished(self.service, task.id, result={"check": check})
        self.tend()

    def propose(self, files=None, branch="topic", fork=False):
        git(self.root, "switch", "-qC", branch, "origin/main")
        return self.hosted.pull_from(commit(write(self.root, files or {"a": branch})), fork=fork)

    def push(self, pull, files):
        pull.source.push(commit(write(self.root, files)), pull.branch)
        return pull.sync()

    def comment(self, pull, text, login="ada", action="created", **more):
        if action == "created":
            pull.comment(text, login)
        issue = {"number": pull.number, "pull_request": {"html_url": pull.url}}
        comment = {"body": text, "user": {"login": login}}
        more = {"sender": {"login": login}} | more
        self.tell("issue_comment", action, issue=issue, comment=comment, **more)

    def person(self, login, **fields):
        """Someone who has connected their GitHub account."""
        account, _ = add_person(self.service, login, **fields)
        self.github.tokens[token := f"canary-of-{login}"] = login
        with self.service.db.write() as db:
            db.add(link := GitHubLink(account_id=account.id, login=login))
            link.sealed = self.service.vault.seal(token, link.label)
        return account

    def member(self, login="ada"):
        """A browser that acts for the team."""
        person = self.person(login)
        self.tend()
        return signed_in(self.app, person, self.team)

    @property
    def members(self):
        ids = [each.person_id for each in self.all(Member, Member.team_id == self.team.id)]
        return {each.name for each in self.all(Account, Account.id.in_(ids))}


def facts(pull):
    state = "open" if pull.state == "open" else "closed"
    return {"pull_request": {"number": pull.number, "state": state, "head": {"sha": pull.sync()}}}


def post(client, path, **fields):
    return client.post(path, data={"csrf": client.csrf} | fields)


def scanned(stage, file="releases/announce.py"):
    """The scan that is under way ends, with a call site for each of two advisories."""
    stage.tend()
    sites = [
        {"advisory": id, "file": file, "line": 14, "outcome": "affected", "reason": ""}
        for id in (GRAPH, DISPATCH)
    ]
    found = {"sites": sites, "unread": [], "commit": stage.hosted.tip("main")}
    finished(stage.service, stage.tasks("drift")[-1].id, result=found)
    stage.tend()
