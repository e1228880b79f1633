"""Putting a site live, and serving it to anyone."""

import hashlib
import secrets
from pathlib import PurePosixPath

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from seatrial.server.accounts.tables import Account
from seatrial.server.errors import Refusal
from seatrial.server.service import Service, Serving
from seatrial.server.sites.tables import Site, SiteFile
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task

TYPES = {".html": "text/html", ".css": "text/css", ".svg": "image/svg+xml"}
HEADERS = {
    # A site shares the dashboard's host. The sandbox gives it an origin of its own, and no script.
    "Content-Security-Policy": (
        "sandbox allow-top-navigation-to-custom-protocols; default-src 'none'; style-src 'self'; "
        "img-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
    ),
    # Browsers refuse such an origin an opener policy.
    "Cross-Origin-Opener-Policy": "unsafe-none",
    # Each use of a cached copy is checked, so that taking a site down works at once.
    "Cache-Control": "no-cache",
}
router = APIRouter(include_in_schema=False)


def site_of(db: Session, task: Task) -> Site | None:
    return db.scalar(select(Site).filter_by(task_id=task.id))


def address(service: Service, site: Site) -> str:
    return f"{service.server.public_url}/s/{site.slug}/"


def stored(db: Session, task: Task) -> Site:
    """The site that a locked task has built, with its files where any process can serve them."""
    if site := site_of(db, task):
        return site
    built = (task.state or {})["site"]
    # Nobody can guess it, or get it after its owner has deleted it.
    db.add(site := Site(slug=f"{built['slug']}-{secrets.token_hex(5)}", task_id=task.id))
    db.flush()
    files = msgspec.convert(built["files"], dict[str, bytes])
    db.add_all(SiteFile(slug=site.slug, path=path, data=data) for path, data in files.items())
    return site


def deploy(db: Session, service: Service, task: Task) -> None:
    """Once only: a site that was taken down stays so when its task ends again."""
    if task.task_type != "scaffold" or task.ended_at:
        return
    task.receipt = (task.result or {}).get("receipt")
    if task.status == "done":
        task.deployed_url = address(service, stored(db, task))
        lifecycle.log(db, task, "deploy", "done", task.deployed_url)


@router.get("/s/{slug}")
def add_slash(request: Request) -> Response:
    return RedirectResponse(f"{request.url.path}/", 308)


@router.api_route("/s/{slug}/{path:path}", methods=["GET", "HEAD"])
def serve_file(request: Request, service: Serving, slug: str, path: str) -> Response:
    path = path or "index.html"
    previewed = (Task.status == "awaiting_diff") & Task.ended_at.is_(None)
    live = Task.deployed_url.is_not(None) | previewed, Account.removed_at.is_(None)
    query = select(SiteFile.data).filter_by(slug=slug, path=path).join(Site).join(Task)
    with service.db.read() as db:
        data = db.scalar(query.join(Account, Task.account_id == Account.id).where(*live))
    if data is None:
        raise Refusal("NOT_FOUND", "There is no such page.", "Its site may have been taken down.")
    tag = f'"{hashlib.sha256(data).hexdigest()[:32]}"'
    headers = HEADERS | {"ETag": tag}
    if tag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    return Response(data, 200, headers, TYPES.get(PurePosixPath(path).suffix, "text/plain"))
