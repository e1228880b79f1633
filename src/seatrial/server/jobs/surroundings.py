"""The settings and the environment of a step, built from nothing."""

import os
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from seatrial.core.config import Settings
from seatrial.core.paths import JOB_CACHE, JOB_DATA
from seatrial.sandbox.registries import trust
from seatrial.server.jobs.fetching import configured
from seatrial.server.service import Service
from seatrial.server.settings import Repository
from seatrial.server.tasks.tables import repo_key

_KEPT = re.compile(
    # The machine, its way out, and where its toolchains and container engine are.
    r"PATH|HOME|USER|LANG|LC_\w+|TZ|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|LD_LIBRARY_PATH"
    r"|PYTHON(PATH|HOME)|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_DIR"
    r"|(PY|NOD)ENV_ROOT|(NVM|FNM|ASDF_DATA|MISE_DATA)_DIR|(VOLTA|JAVA|MAVEN)_HOME|RUSTUP_\w+"
    r"|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY)|CONTAINERS?_\w+"
    # Its package registries. Their credentials go to the registry proxy alone.
    r"|(PIP|UV|NPM_CONFIG|CARGO)_.+|NETRC|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|ENV|ROOT|PATH)"
    rf"|{'|'.join(trust.VARIABLES)}",
    re.IGNORECASE,
)
_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_GIT |= {"GIT_ALLOW_PROTOCOL": "http:https"}
_GIT_SETTINGS = {
    "http.followRedirects": "false",
    "fetch.recurseSubmodules": "false",
    "fetch.unpackLimit": "1",  # so that a download lands on disk as it comes, to be measured
}


def _matching(service: Service, repo_url: str | None) -> list[Repository]:
    # Dots that lead up would take a matching address to another repository.
    if not repo_url or re.search(r"/(\.|%2e){2}(/|%2f|$)", repo_url, re.IGNORECASE):
        return []
    known = service.server.repositories.items()
    return [each for name, each in known if _fits(repo_key(repo_url), repo_key(name))]


def _fits(address: str, pattern: str) -> bool:
    """A host must fit the pattern's: anyone can name a folder `x.acme.example`."""
    hosts = pattern.partition("://")[2].partition("/")[0]
    return fnmatchcase(address, pattern) and fnmatchcase(urlsplit(address).netloc, hosts or "*")


def job_settings(service: Service, repo_url: str | None = None, *, fork: bool = False) -> Settings:
    """The operator's, with the service's limits, no model and a sandbox that isolates."""
    settings, limits = service.settings, service.server.limits
    env = {} if fork else dict(settings.test_env)
    for each in _matching(service, repo_url):
        limits = replace(limits, **each.limits)
        env |= each.env if each.forks or not fork else {}
    sandbox = None if settings.sandbox == "local" else settings.sandbox
    return replace(
        settings,
        model=None,
        strong_model=None,
        sandbox="container" if settings.container.runtime else sandbox,
        limits=limits,
        test_env=env,
        server={},
    )


def job_environment(
    service: Service, repo_url: str | None, cache: Path, scratch: Path, *, fork: bool = False
) -> dict[str, str]:
    """`cache` is the account's own, and `scratch` is thrown away with the step."""
    env = {name: value for name, value in os.environ.items() if _KEPT.fullmatch(name)}
    for each in _matching(service, repo_url):
        env |= each.registries if each.forks or not fork else {}
    folders = {JOB_CACHE: str(cache), JOB_DATA: str(scratch / "data"), "TMPDIR": str(scratch)}
    return env | folders | _GIT | configured(_GIT_SETTINGS.items())
