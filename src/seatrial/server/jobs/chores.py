"""Small periodic duties."""

import logging
import shutil
import tempfile
from pathlib import Path

from sqlalchemy import select

from seatrial.core import cache
from seatrial.core.paths import cache_dir
from seatrial.server.database import now
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import WAITING, Task

logger = logging.getLogger(__name__)
LEAST_FREE = 100_000_000


def expire_approvals(service: Service) -> None:
    late = select(Task.id).where(Task.status.in_(WAITING), Task.expires_at <= now()).limit(1)
    with service.db.read() as db:
        if not db.scalar(late):
            return
    with service.db.write() as db:
        lifecycle.expire(db)


def full_folder() -> Path | None:
    """The folder of caches or that of work, if its disk has too little room for a task."""
    folders = filter(Path.exists, (cache_dir(), Path(tempfile.gettempdir())))
    return next((each for each in folders if shutil.disk_usage(each).free < LEAST_FREE), None)


def make_room(service: Service) -> None:
    if folder := full_folder():
        logger.error("The disk of %s is full, so this worker leaves tasks to its peers.", folder)
    if folder == cache_dir():
        cache.trim(0)


def tidy_disk(service: Service) -> None:
    """Keep all accounts' caches together within `cache_gb`, dropping the longest unused."""
    for folder, _ in cache.entries():
        if folder.parent == cache_dir() / "accounts":
            cache.measure(folder)
    cache.trim(int(service.settings.cache_gb * 1e9))
