"""The App, where it is installed, what GitHub has told it, and what it owes GitHub."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID, uuid4

import msgspec
from sqlalchemy import BigInteger, ForeignKey, Index, Text, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from seatrial.github.address import Address
from seatrial.server.accounts.tables import Account
from seatrial.server.database import Table, now
from seatrial.server.github_app.payloads import Payload
from seatrial.server.tasks.tables import Task

ONLY = 1


class App(Table):
    """The service's one App. Its secrets are sealed under `label`."""

    __tablename__ = "github_apps"

    id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False, default=ONLY)
    github_id: Mapped[int] = mapped_column(BigInteger)
    owner_id: Mapped[int] = mapped_column(BigInteger)
    name: Mapped[str]
    url: Mapped[str]
    sealed_key: Mapped[bytes]
    sealed_secret: Mapped[bytes]

    stale_at: Mapped[datetime] = mapped_column(default=now)
    """When someone last asked for the installations to be read again."""
    surveyed_at: Mapped[datetime | None]
    trouble: Mapped[str] = mapped_column(default="")
    """What went wrong when they were last read."""
    redelivered: Mapped[int] = mapped_column(BigInteger, default=0)
    """The last of GitHub's failed deliveries that was asked for again."""
    holder: Mapped[UUID | None]
    held_until: Mapped[datetime] = mapped_column(default=now)

    def label(self, secret: Literal["key", "webhook"]) -> str:
        return f"github app {self.github_id} {secret}"


class Installation(Table):
    """Named by its owner, so that installing again brings back the same team and its spending."""

    __tablename__ = "github_installations"

    owner_id: Mapped[int] = mapped_column(BigInteger, primary_key=True, autoincrement=False)
    github_id: Mapped[int] = mapped_column(BigInteger, index=True)
    login: Mapped[str]
    url: Mapped[str]
    state: Mapped[Literal["active", "suspended", "removed"]] = mapped_column(Text)
    allowed: Mapped[bool] = mapped_column(default=False)
    account_id: Mapped[UUID | None] = mapped_column(ForeignKey(Account.id), unique=True)
    """Its team, from when it is first allowed."""
    read_at: Mapped[datetime | None]
    """When the last whole reading of its repositories began."""
    report_only: Mapped[bool] = mapped_column(default=False)
    require_proven: Mapped[bool] = mapped_column(default=False)

    @property
    def working(self) -> bool:
        return self.allowed and self.state == "active"


class Repo(Table):
    __tablename__ = "github_repositories"
    __table_args__ = (UniqueConstraint("account_id", "github_id"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    account_id: Mapped[UUID] = mapped_column(ForeignKey(Installation.account_id))
    github_id: Mapped[int] = mapped_column(BigInteger)
    site: Mapped[str]
    name: Mapped[str]
    """With its owner's."""
    default_branch: Mapped[str]
    archived: Mapped[bool] = mapped_column(default=False)
    removed_at: Mapped[datetime | None]

    changed_at: Mapped[datetime | None]
    """When the first push that no scan has seen arrived."""
    scan_due: Mapped[datetime | None] = mapped_column(index=True)
    scan_id: Mapped[UUID | None] = mapped_column(
        ForeignKey(Task.id, ondelete="SET NULL"), index=True
    )
    """The scan that is under way."""
    advisories: Mapped[list[str]] = mapped_column(default=list, deferred=True)
    """A digest of each that it was last scanned for."""
    scanned_at: Mapped[datetime | None]
    scan_trouble: Mapped[str] = mapped_column(default="")
    found: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    open_sites: Mapped[int] = mapped_column(default=0)

    installation: Mapped[Installation] = relationship(lazy="selectin")

    @property
    def address(self) -> Address:
        return Address(self.site, *self.name.split("/"))

    @property
    def url(self) -> str:
        return f"{self.site}/{self.name}"


class Tick(Table):
    """The latest task that someone started to open an advisory's pull request."""

    __tablename__ = "github_ticks"

    repo_id: Mapped[UUID] = mapped_column(ForeignKey(Repo.id, ondelete="CASCADE"), primary_key=True)
    advisory: Mapped[str] = mapped_column(primary_key=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey(Task.id, ondelete="CASCADE"), index=True)

    task: Mapped[Task] = relationship(lazy="selectin")


class Check(Table):
    """The check of one commit. GitHub shows it on every pull request that has that head."""

    __tablename__ = "github_checks"
    __table_args__ = (UniqueConstraint("repo_id", "commit"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    repo_id: Mapped[UUID] = mapped_column(ForeignKey(Repo.id, ondelete="CASCADE"))
    commit: Mapped[str]
    run_id: Mapped[int | None] = mapped_column(BigInteger)
    """Its check run, while that is known to say what it should."""
    due_at: Mapped[datetime | None] = mapped_column(index=True, default=now)
    """None once GitHub has its conclusion."""
    failures: Mapped[int] = mapped_column(default=0)

    repo: Mapped[Repo] = relationship(lazy="selectin")
    proofs: Mapped[list["Proof"]] = relationship(
        back_populates="check", lazy="selectin", cascade="all, delete-orphan"
    )


class Proof(Table):
    """What one open pull request, or its entry in the merge queue, adds to a check."""

    __tablename__ = "github_proofs"

    check_id: Mapped[UUID] = mapped_column(
        ForeignKey(Check.id, ondelete="CASCADE"), primary_key=True
    )
    number: Mapped[int] = mapped_column(primary_key=True, index=True)
    parent: Mapped[str]
    outsider: Mapped[str]
    """The author of a pull request from a fork."""
    waiting_since: Mapped[datetime | None] = mapped_column(index=True)
    """A fork's has no task until its turn comes."""
    task_id: Mapped[UUID | None] = mapped_column(
        ForeignKey(Task.id, ondelete="SET NULL"), index=True
    )
    answer: Mapped[dict[str, Any] | None]
    """A CheckRun, kept here as its task may be deleted."""

    check: Mapped[Check] = relationship(back_populates="proofs")
    task: Mapped[Task | None] = relationship(lazy="selectin")


class Delivery(Table):
    """A webhook from GitHub."""

    __tablename__ = "github_deliveries"
    __table_args__ = (Index(None, "installation_id", "received_at"),)

    guid: Mapped[str] = mapped_column(primary_key=True)
    event: Mapped[str]
    installation_id: Mapped[int] = mapped_column(BigInteger)
    subject: Mapped[str]
    """Such as acme/shop#7."""
    payload: Mapped[bytes | None]
    """The part that is read, until it has been carried out."""
    received_at: Mapped[datetime] = mapped_column(default=now, index=True)
    due_at: Mapped[datetime | None] = mapped_column(default=now, index=True)
    failures: Mapped[int] = mapped_column(default=0)
    outcome: Mapped[str] = mapped_column(default="")

    @classmethod
    def of(cls, guid: str, event: str, installation_id: int, payload: Payload) -> "Delivery":
        about = {"subject": payload.subject, "payload": msgspec.json.encode(payload)}
        return cls(guid=guid, event=event, installation_id=installation_id, **about)
