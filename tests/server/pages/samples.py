"""Tasks as a worker leaves them, and pages as a person reads them."""

from dataclasses import replace
from html.parser import HTMLParser

import msgspec

from seatrial.proof import receipt as proof
from seatrial.proof.findings import finding
from seatrial.proof.summary import summarise
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.submission import Order, queue
from tests.helpers import HONEST

PATCH = HONEST.read_bytes()
MARKUP = '"><b id="injected">{{ 7*7 }}</b></textarea>`<i>`'


def receipt(verdict="proven", text="text"):
    """All that comes from the repository is `text`."""
    witness = proof.Witness(text, "changed-behaviour", text, 1, text, 6, (text,))
    kinds = {"rejected": "lint", "needs-decision": "special-case", "cannot-test": "environment"}
    findings = (finding(kinds[verdict], text, text, output=text),) if verdict in kinds else ()
    made = proof.Receipt(
        verdict,
        proof.Subject(text, "1" * 40, "2" * 40, "3" * 40, (text,)),
        witnesses=() if verdict == "unproven" else (witness,),
        findings=findings,
        tests=proof.Tests(proof.Tally(3, 1, 0), proof.Tally(4, 1, 0), (text,)),
        changed_functions=(text,),
        unentered_functions=(text,),
        not_witnesses={text: text},
        ran=tuple(proof.Step(name, text, "passed", text) for name in ("before", "after")),
        notes=(text,),
        sandbox="bubblewrap",
    )
    return msgspec.to_builtins(replace(made, summary=summarise(made)))


def sites(text="text"):
    site = {"advisory": text, "file": text, "line": 3, "reason": text, "by": "", "output": text}
    outcomes = ("fixed", "manual", "cannot-test", "already-handled", "affected")
    found = [site | {"outcome": each} for each in outcomes]
    return {"sites": found, "unread": [{"file": text, "reason": text}]}


def _queued(db, service, client, request, fields):
    """It leaves the queue in the same transaction, so no worker ever takes it."""
    usual = {"task_type": "fix", "prompt": "It crashes", "repo_url": "https://github.com/acme/shop"}
    task = queue(db, service, client.account.id, Order(**usual | (request or {})))
    for name, value in fields.items():
        setattr(task, name, value)
    return task


def ended(service, client, status="done", message="It ended.", request=None, **fields):
    """The path of a task's page."""
    fields = {"outcome": "fixed", "diff": PATCH, "receipt": receipt()} | fields
    with service.db.write() as db:
        task = _queued(db, service, client, request, fields)
        lifecycle.log(db, task, "fix", "done", message)
        lifecycle.end(db, task, status, message, message)
    return f"/tasks/{task.id}"


def waiting(service, client, stage, **fields):
    with service.db.write() as db:
        task = _queued(db, service, client, None, {"work_plan": "1. Divide."} | fields)
        lifecycle.pause(db, task, stage, "solve", 5)
    return f"/tasks/{task.id}"


class Read(HTMLParser):
    """A page's words, its elements, and the hidden fields of each form by its action."""

    def __init__(self, answer, status=200):
        super().__init__()
        assert answer.status_code == status, answer.text
        self.words, self.elements, self.forms = [], [], {}
        self.feed(answer.text)
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append(element := dict(attributes) | {"tag": tag})
        if tag == "form":
            self.form = self.forms.setdefault(element["action"], {})
        elif element.get("type") == "hidden":
            self.form[element["name"]] = element["value"]

    def handle_data(self, data):
        self.words.append(data)

    def having(self, name):
        return [each for each in self.elements if name in each.get("class", "").split()]

    def links(self, prefix):
        found = (each.get("href", "") for each in self.elements)
        return [each for each in found if each.startswith(prefix)]
