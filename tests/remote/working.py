"""`seatrial serve` with its worker, a scripted model, and a person who has connected GitHub."""

from contextlib import contextmanager

from seatrial.server.accounts.github import keep
from seatrial.server.accounts.tables import GitHubLink
from tests.fake_github import TOKEN
from tests.fake_model import FakeModel
from tests.fix.project import APPROVE, SOLVE
from tests.server.harness import add_person, serving


def connected_person(service, **fields):
    """Their token for the service."""
    account, token = add_person(service, "dev", **fields)
    with service.db.write() as db:
        link = GitHubLink(account_id=account.id, login="dev", scopes=["repo"])
        keep(service, link, {"access_token": TOKEN})
        db.add(link)
    return token


@contextmanager
def fixing(folder, fixes):
    """The server and its model, which fixes the bug of tests/fix/project.py that many times."""
    with FakeModel(*[SOLVE, APPROVE] * fixes) as model, serving(folder, env=model.env) as server:
        yield server, model
