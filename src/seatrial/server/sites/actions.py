"""What its owner can do with a site. The API and the pages both call these."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated
from uuid import UUID

from fastapi import Depends
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.server.accounts.caller import Caller
from seatrial.server.accounts.tables import GitHubLink
from seatrial.server.errors import Refusal
from seatrial.server.service import Serving
from seatrial.server.sites.hosting import address, site_of, stored
from seatrial.server.sites.tables import Site, SiteFile
from seatrial.server.tasks import lifecycle, queries
from seatrial.server.tasks.tables import Task

_REPOSITORY = re.compile(r"(?!\.+$|.*\.(?i:git|wiki)$)[A-Za-z0-9._-]{1,100}")


def _site(db: Session, task: Task) -> Site:
    built = task.ended_at and task.status not in ("failed", "cancelled")
    if not (built and (site := site_of(db, task))):
        raise Refusal("NOT_FOUND", "The task has no site.", "A scaffold task has one once done.")
    return site


@dataclass(frozen=True)
class SiteActions:
    service: Serving
    caller: Caller
    task_id: UUID

    @contextmanager
    def _held(self) -> Iterator[tuple[Session, Task, Site]]:
        with self.service.db.write() as db:
            task = queries.hold(db, self.caller.account.id, self.task_id)
            yield db, task, _site(db, task)

    def preview(self) -> str:
        """The path of a site that awaits approval. It leads nowhere once that is refused."""
        with self.service.db.write() as db:
            task = queries.hold(db, self.caller.account.id, self.task_id)
            if (task.task_type, task.status) != ("scaffold", "awaiting_diff"):
                raise Refusal("CONFLICT", "No site awaits approval here.", "Reload the task.")
            return f"/s/{stored(db, task).slug}/"

    def set_live(self, *, live: bool) -> Task:
        with self._held() as (db, task, site):
            if live != bool(task.deployed_url):
                task.deployed_url = address(self.service, site) if live else None
                did = "put the site back" if live else "took the site down"
                lifecycle.log(db, task, "deploy", "note", f"{self.caller.person.name} {did}.")
            return task

    def archive(self) -> tuple[str, bytes]:
        """A zip file's name and its bytes."""
        with self.service.db.read() as db:
            site = _site(db, queries.find(db, self.caller.account.id, self.task_id, whole=False))
            files = db.scalars(select(SiteFile).filter_by(slug=site.slug)).all()
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for file in files:
                archive.writestr(entry := f"{site.slug}/{file.path}", file.data)
                archive.getinfo(entry).external_attr = 0o644 << 16  # so that a web server may read
        return f"{site.slug}.zip", data.getvalue()

    def ship(self, name: str, *, private: bool) -> Task:
        """Only a worker has the token, so GitHub's answer comes later, in the task's result."""
        with self._held() as (db, task, _):
            self._ensure_allowed(db, private=private)
            if not _REPOSITORY.fullmatch(name):
                hint = "Use up to 100 letters, digits, dots, hyphens and underscores."
                raise Refusal("INVALID", "GitHub allows no repository of that name.", hint)
            result = dict(task.result or {})
            if url := result.pop("repository", {}).get("url"):
                raise Refusal("CONFLICT", f"The site is already in {url}.", "Carry on there.")
            if task.status != "done":
                raise Refusal("CONFLICT", "The site is on its way to GitHub.", "Wait for that.")
            task.result = result
            task.state = (task.state or {}) | {"ship": {"name": name, "private": private}}
            asked = f"{self.caller.person.name} asked for a new repository, {name}."
            lifecycle.log(db, task, "approval", "done", asked)
            lifecycle.enqueue(task, "ship")
            return task

    def _ensure_allowed(self, db: Session, *, private: bool) -> None:
        account, download = self.caller.account, "Download the site, and push it yourself."
        if not account.plan.pull_requests or (private and not account.plan.private_repositories):
            kind = "private " * account.plan.pull_requests
            message = f"The {account.plan.name} plan cannot make a {kind}repository."
            raise Refusal("NOT_IN_PLAN", message, download)
        if account.team:
            raise Refusal("NOT_CONNECTED", "A team's GitHub App makes no repositories.", download)
        if not db.get(GitHubLink, account.id):
            raise Refusal("NOT_CONNECTED", "GitHub is not connected.", "Connect it under Settings.")


Owning = Annotated[SiteActions, Depends()]
