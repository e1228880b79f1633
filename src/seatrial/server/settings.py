"""The operator's settings: the `[server]` table of the one configuration file."""

import ipaddress
import os
import re
from dataclasses import dataclass, field, replace
from typing import Any

from seatrial.core.config import Amount, Count, Limits, Settings, convert
from seatrial.core.errors import UsageError
from seatrial.core.paths import config_file, data_dir
from seatrial.core.secrets import protect

JOB_LIMITS = {"memory_mb": 512, "cpus": 1, "processes": 200}
VARIABLES = {
    "SEATRIAL_DATABASE_URL": ("database_url",),
    "SEATRIAL_PUBLIC_URL": ("public_url",),
    "SEATRIAL_SECRET_KEY": ("secret_key",),
    "SEATRIAL_OIDC_CLIENT_SECRET": ("oidc", "client_secret"),
    "SEATRIAL_GITHUB_CLIENT_SECRET": ("github", "client_secret"),
}


@dataclass(frozen=True)
class Oidc:
    issuer: str = ""
    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    groups_claim: str = "groups"


@dataclass(frozen=True)
class GitHub:
    site: str = "https://github.com"
    client_id: str = ""
    """Of the OAuth app through which people connect their accounts."""
    client_secret: str = field(default="", repr=False)


@dataclass(frozen=True)
class Repository:
    """What the operator sets for the jobs of some repositories."""

    limits: dict[str, Any] = field(default_factory=dict)
    """Those that differ from the service's."""
    registries: dict[str, str] = field(default_factory=dict, repr=False)
    """Variables of the package managers, such as UV_INDEX. They stay outside the sandbox."""
    env: dict[str, str] = field(default_factory=dict, repr=False)
    """Variables for its tests."""
    forks: bool = False
    """Whether the check of a pull request from a fork gets those registries and variables too."""


@dataclass(frozen=True)
class ServerSettings:
    database_url: str = field(
        default_factory=lambda: f"sqlite:///{data_dir() / 'server' / 'seatrial.db'}", repr=False
    )
    public_url: str = "http://127.0.0.1:8000"
    """Where people reach the service. Links and deployed sites begin with it."""
    secret_key: str = field(default="", repr=False)
    """Stored credentials are encrypted under it. With SQLite, one is made beside the database."""
    allow_private: tuple[str, ...] = ()
    """Hosts, networks and folders of the server's own that users' addresses may name."""
    default_plan: str = "default"
    approval_minutes: Amount = 5
    submissions_per_minute: Count = 20
    jobs: Count = 2
    """How many tasks one worker carries out at a time."""
    body_mb: Amount = 2
    repository_mb: Amount = 500
    limits: Limits = field(default_factory=Limits)
    repositories: dict[str, Repository] = field(default_factory=dict)
    """By address, in which `*` stands for anything. Where several match, later ones win."""
    advisories: tuple[str, ...] = ()
    """Folders of the operator's own, by their full paths."""
    oidc: Oidc = Oidc()
    github: GitHub = GitHub()


def server_settings(settings: Settings, **defaults: object) -> ServerSettings:
    """`defaults`, then the file's table, then SEATRIAL_* variables."""
    table: dict[str, Any] = defaults | settings.server
    convert(table, ServerSettings, source := f"[server] in {config_file()}")
    table["limits"] = JOB_LIMITS | table.get("limits", {})
    for variable, (key, *inner) in VARIABLES.items():
        if value := os.environ.get(variable, "").strip():
            table[key] = table.get(key, {}) | {inner[0]: value} if inner else value
    for name, each in table.get("repositories", {}).items():
        convert(each.get("limits", {}), Limits, f"The limits of {name} under {source}")
    server = convert(table, ServerSettings, source)
    protect(server.secret_key, server.oidc.client_secret, server.github.client_secret)
    for entry in server.allow_private:
        _check_allowed(entry, source)
    if not all(map(os.path.isabs, server.advisories)):
        raise UsageError(f"{source}: `advisories` has a relative path.", "Write each in full.")
    named = "SEATRIAL_PUBLIC_URL" if os.environ.get("SEATRIAL_PUBLIC_URL") else source
    github = replace(server.github, site=_origin(server.github.site, "github.site", source))
    return replace(
        server, public_url=_origin(server.public_url, "public_url", named), github=github
    )


def _origin(address: str, key: str, source: str) -> str:
    """In one spelling, as it is compared with other addresses."""
    origin = address.strip().lower().rstrip("/")
    if not re.fullmatch(r"https?://[^/\s?#@]+", origin):
        hint = "Write it like https://example.com, with no path."
        raise UsageError(f"{source}: `{key}` is not the address of a site.", hint)
    return origin


def _check_allowed(entry: str, source: str) -> None:
    if not re.fullmatch(r"/.*|([\w.-]+|\[[\da-fA-F:]+\])(:\d+)?", entry):
        try:
            ipaddress.ip_network(entry, strict=False)
        except ValueError:
            hint = "Write a HOST, a HOST:PORT, a network like 10.8.0.0/16, or a folder's full path."
            raise UsageError(f"{source}: `allow_private` cannot hold {entry!r}.", hint) from None
