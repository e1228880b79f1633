"""Small periodic duties."""

from sqlalchemy import select

from seatrial.core import cache
from seatrial.core.paths import cache_dir
from seatrial.server.database import now
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import WAITING, Task


def expire_approvals(service: Service) -> None:
    late = select(Task.id).where(Task.status.in_(WAITING), Task.expires_at <= now()).limit(1)
    with service.db.read() as db:
        if not db.scalar(late):
            return
    with service.db.write() as db:
        lifecycle.expire(db)


def tidy_disk(service: Service) -> None:
    """Keep all accounts' caches together within `cache_gb`, dropping the longest unused."""
    for folder, _ in cache.entries():
        if folder.parent == cache_dir() / "accounts":
            cache.measure(folder)
    cache.trim(int(service.settings.cache_gb * 1e9))
