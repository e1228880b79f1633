"""Accounts, their plans and their credentials."""

from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import BigInteger, ForeignKey, ForeignKeyConstraint, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from seatrial.server.database import Table, now


class Plan(Table):
    """What an account may do. None means no limit."""

    __tablename__ = "plans"

    name: Mapped[str] = mapped_column(primary_key=True)
    tasks_per_month: Mapped[int | None]
    usd_per_month: Mapped[float] = mapped_column(default=100)
    max_files: Mapped[int] = mapped_column(default=5)
    candidates: Mapped[int] = mapped_column(default=3)
    retry: Mapped[bool] = mapped_column(default=True)
    pull_requests: Mapped[bool] = mapped_column(default=True)
    private_repositories: Mapped[bool] = mapped_column(default=True)
    own_key_required: Mapped[bool] = mapped_column(default=False)


class Account(Table):
    """The owner of tasks, caches and spending: a person, or a team."""

    __tablename__ = "accounts"
    __table_args__ = (UniqueConstraint("issuer", "subject"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    name: Mapped[str]
    email: Mapped[str | None] = mapped_column(index=True)
    issuer: Mapped[str | None]
    subject: Mapped[str | None]
    """With `issuer`, who the person is. An address can change, or pass to someone else."""
    groups: Mapped[list[str]] = mapped_column(default=list)
    """As of the last sign-in."""
    team: Mapped[bool] = mapped_column(default=False)
    admin: Mapped[bool] = mapped_column(default=False)
    plan_name: Mapped[str] = mapped_column(ForeignKey(Plan.name))
    approval_mode: Mapped[str] = mapped_column(default="auto")
    """For the tasks that name none."""
    drift_with_model: Mapped[bool] = mapped_column(default=False)
    submissions: Mapped[list[float]] = mapped_column(default=list)
    """When those of the last minute were made."""
    created_at: Mapped[datetime] = mapped_column(default=now)
    removed_at: Mapped[datetime | None]
    """When its access ended."""
    barred: Mapped[bool] = mapped_column(default=False)
    """An admin removed this very person, so no rule lets them back in."""

    plan: Mapped[Plan] = relationship(lazy="selectin")


class Member(Table):
    """A person who may act for a team."""

    __tablename__ = "members"

    person_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), primary_key=True)
    team_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), primary_key=True)


def ends_with_membership() -> ForeignKeyConstraint:
    """For a row that sends a team's work to wherever one member, its `member_id`, chose."""
    columns = [Member.team_id, Member.person_id]
    return ForeignKeyConstraint(["account_id", "member_id"], columns, ondelete="CASCADE")


class Rule(Table):
    """Lets people in."""

    __tablename__ = "rules"
    __table_args__ = (UniqueConstraint("kind", "value"),)

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    kind: Mapped[str]
    """`address`, `domain` or `group`."""
    value: Mapped[str]


class Login(Table):
    """A browser's session."""

    __tablename__ = "logins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    person_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), index=True)
    team_id: Mapped[UUID | None] = mapped_column(ForeignKey(Account.id))
    expires_at: Mapped[datetime] = mapped_column(index=True)


class SignInLink(Table):
    __tablename__ = "sign_in_links"

    digest: Mapped[str] = mapped_column(primary_key=True)
    expires_at: Mapped[datetime]


class Token(Table):
    __tablename__ = "tokens"
    __table_args__ = (
        ForeignKeyConstraint(
            ["team_id", "person_id"], [Member.team_id, Member.person_id], ondelete="CASCADE"
        ),
    )

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    person_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), index=True)
    team_id: Mapped[UUID | None]
    """The team that it acts for. The database deletes it with the membership."""
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    write: Mapped[bool]
    created_at: Mapped[datetime] = mapped_column(default=now)


class ModelKey(Table):
    """An account's own model. Its key is sealed under `label`."""

    __tablename__ = "model_keys"
    __table_args__ = (ends_with_membership(),)

    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), primary_key=True)
    member_id: Mapped[UUID | None]
    model: Mapped[str]
    """pydantic-ai's name, such as `anthropic:NAME`."""
    base_url: Mapped[str | None]
    sealed: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def label(self) -> str:
        return f"model {self.account_id} {self.model} {self.base_url}"


class GitHubLink(Table):
    """A person's GitHub account. Its token is sealed under `label`."""

    __tablename__ = "github_links"

    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id), primary_key=True)
    login: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(BigInteger, index=True)
    """GitHub's own, which stays when the login changes."""
    scopes: Mapped[list[str]] = mapped_column(default=list)
    sealed: Mapped[bytes]
    expires_at: Mapped[datetime | None]
    sealed_refresh: Mapped[bytes | None]
    """Gives the next token, once."""
    refreshing_until: Mapped[datetime | None]
    """Until then, one worker alone may spend the refresh token."""
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def label(self) -> str:
        return f"github {self.account_id}"


class RetiredToken(Table):
    """The token of a GitHub link that has ended, until a worker has revoked it at GitHub."""

    __tablename__ = "retired_tokens"

    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    account_id: Mapped[UUID] = mapped_column(ForeignKey(Account.id))
    label: Mapped[str]
    sealed: Mapped[bytes]
    created_at: Mapped[datetime] = mapped_column(default=now)
