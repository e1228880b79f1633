"""The real `seatrial serve` and its worker, with a scripted model and a fake GitHub outside."""

import os
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.service import Service, open_service
from tests import github_schemas
from tests.conftest import PRIVATE
from tests.fake_github import TOKEN, FakeGitHub
from tests.fake_model import FakeModel
from tests.helpers import commit, write
from tests.server.accounts.signing import sign_in_browser
from tests.server.harness import Running, add_person, configure, serving
from tests.server.jobs.project import FILES, PRICED, fixer


@dataclass
class World:
    folder: Path
    service: Service
    model: FakeModel
    github: FakeGitHub
    stack: ExitStack
    env: dict
    """Kept for a restart, as each test has folders of its own."""
    server: Running | None = None

    def start(self, port=None):
        self.server = self.stack.enter_context(serving(self.folder, env=self.env, port=port))

    @contextmanager
    def stopped(self):
        self.server.process.terminate()
        self.server.process.wait(60)
        try:
            yield
        finally:
            self.start(urlsplit(self.server.url).port)

    def enter(self, page, **fields):
        """Signs a page in as a new person."""
        person, _ = add_person(self.service, f"ada-{uuid.uuid4().hex[:4]}", **fields)
        sign_in_browser(page.context, self.server.url, self.service, person)
        page.goto(self.server.url)
        return person

    def connect(self, person):
        with self.service.db.write() as db:
            db.add(link := GitHubLink(account_id=person.id, login="dev"))
            link.sealed = self.service.vault.seal(TOKEN, link.label)

    def host(self, name, files=FILES):
        return self.github.host(commit(write(self.folder / name, files)), f"acme/{name}")


@contextmanager
def opened(folder, cache):
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        for name in [name for name in os.environ if name.startswith(PRIVATE)]:
            patch.delenv(name)
        homes = {"CONFIG": folder / "config", "DATA": folder / "data", "CACHE": cache}
        for name, home in homes.items():
            patch.setenv(f"XDG_{name}_HOME", str(home))
        (folder / "github").mkdir()
        github = stack.enter_context(FakeGitHub(folder / "github"))
        github_schemas.rest()
        model = stack.enter_context(FakeModel(fixer, forever=True))
        configure(server={"allow_private": ["127.0.0.1"], "github": {"site": github.site}})
        service = open_service()
        stack.callback(service.db.engine.dispose)
        env = os.environ | model.env | {"SEATRIAL_MODEL": PRICED}
        world = World(folder, service, model, github, stack, env)
        world.start()
        yield world
