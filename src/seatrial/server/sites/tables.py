"""Sites and their files. They are in the database because processes share no disk."""

from uuid import UUID

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from seatrial.server.database import Table
from seatrial.server.tasks.tables import Task


class Site(Table):
    __tablename__ = "sites"

    slug: Mapped[str] = mapped_column(primary_key=True)
    task_id: Mapped[UUID] = mapped_column(ForeignKey(Task.id, ondelete="CASCADE"), unique=True)
    """The site is served while this task has a `deployed_url`, or awaits its approval."""


class SiteFile(Table):
    __tablename__ = "site_files"

    slug: Mapped[str] = mapped_column(ForeignKey(Site.slug, ondelete="CASCADE"), primary_key=True)
    path: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]
