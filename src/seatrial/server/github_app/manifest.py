"""Registering the App through GitHub's manifest flow, which hands over its secrets."""

import hmac
import re
from urllib.parse import urlsplit

from seatrial.core.errors import UsageError
from seatrial.github.address import GITHUB
from seatrial.github.client import connect
from seatrial.server.accounts.caller import Identity
from seatrial.server.addresses import screen
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.github_app import inbox
from seatrial.server.github_app.payloads import EVENTS
from seatrial.server.github_app.tables import ONLY, App
from seatrial.server.service import Service

PAGE = "/admin/github-app"
AGAIN = "Register the App again. All its steps must be done within an hour."
PERMISSIONS = {
    "checks": ("write", "Report the proof."),
    "contents": ("write", "Read the code, and push the branch of a fix."),
    "issues": ("read", "Hear of labels and comments."),
    "merge_queues": ("read", "Hear of what enters the merge queue."),
    "metadata": ("read", "List the repositories, and ask who may write to one."),
    "pull_requests": ("write", "Open and update the pull request of a fix."),
}


def manifest(service: Service) -> dict[str, object]:
    """The App is private, so only its owner can install it."""
    home = service.server.public_url
    return {
        "name": f"Seatrial {urlsplit(home).hostname}"[:34],
        "description": "Proves every pull request, and only ships changes that it has proven.",
        "url": home,
        "hook_attributes": {"url": home + inbox.PATH},
        "redirect_url": f"{home}{PAGE}/registered",
        "setup_url": f"{home}/repositories",
        "public": False,
        "default_events": EVENTS,
        "default_permissions": {name: level for name, (level, _) in PERMISSIONS.items()},
    }


def form_address(service: Service, admin: Identity, organization: str) -> str:
    """Where a browser posts the manifest."""
    site, home = service.server.github.site, service.server.public_url
    if not re.fullmatch(r"[\w-]{0,39}", organization, re.ASCII):
        hint = f"Give the NAME of {site}/NAME."
        raise Refusal("INVALID", "That is not the name of an organization.", hint)
    if site == GITHUB:
        try:
            screen(home, ())
        except Refusal:
            hint = "Set `public_url` to the service's public https:// address, and restart."
            raise Refusal("CONFLICT", f"GitHub cannot send webhooks to {home}.", hint) from None
    owner = f"/organizations/{organization}" if organization else ""
    return f"{site}{owner}/settings/apps/new?state={_state(service, admin)}"


def _state(service: Service, admin: Identity) -> str:
    """It is of this session alone, so that nobody can slip an admin an App of their own."""
    return hmac.digest(service.vault.key("github app state"), admin.csrf.encode(), "sha256").hex()


async def register(service: Service, admin: Identity, code: str, state: str) -> None:
    """The new App takes the place of any earlier one. Teams stay, as they go by their owners."""

    async def nobody(site: str) -> None:
        return None

    if not hmac.compare_digest(state.encode(), _state(service, admin).encode()):
        raise Refusal("FORBIDDEN", "This registration was not begun in this session.", AGAIN)
    spent = Refusal("BAD_REQUEST", "GitHub does not know this registration's code.", AGAIN)
    if not re.fullmatch(r"[\w-]{1,200}", code, re.ASCII):
        raise spent
    async with connect(service.server.github.site, nobody) as github:
        try:
            facts = await github.write("POST", f"/app-manifests/{code}/conversions")
        except UsageError:
            raise spent from None
    if not facts["webhook_secret"]:
        raise Refusal("BAD_REQUEST", "GitHub gave the App no webhook secret.", AGAIN)
    app = App(id=ONLY, github_id=facts["id"], owner_id=facts["owner"]["id"], stale_at=now())
    app.name, app.url, app.trouble = facts["name"], facts["html_url"], ""
    app.sealed_key = service.vault.seal(facts["pem"], app.label("key"))
    app.sealed_secret = service.vault.seal(facts["webhook_secret"], app.label("webhook"))
    with service.db.write() as db:
        db.merge(app)
