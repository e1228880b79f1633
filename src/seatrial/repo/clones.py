"""The cache of bare clones, for repositories that are given by URL."""

import os
import re
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

from seatrial.core import cache, events
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.secrets import protect
from seatrial.core.text import clip
from seatrial.repo.git import BARE, git, line, try_git

_PARTS = "HEAD", "config", "packed-refs", "refs", "objects"
_BRANCHES_AND_TAGS = "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"


def is_url(place: str) -> bool:
    return bool(re.match(r"(https?|ssh|git|file)://|[\w.][\w.-]*@[\w.-]+:", place))


def public(url: str) -> str:
    """`url` without the credentials that it may hold."""
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


@asynccontextmanager
async def clone(url: str, env: Mapping[str, str] = {}) -> AsyncIterator[Path]:
    """A bare copy of `url`, brought up to date. Its HEAD is the remote's default branch."""
    async with cache.entry("clones", cache.digest(public(url)), _create) as folder:
        with events.stage("clone", public(url)):
            async with cache.lock(folder.with_suffix(".fetch")):
                await _mend(folder)
                await fetch(folder, url, *_BRANCHES_AND_TAGS, env=env)
                asked = "ls-remote", "--symref", public(url), "HEAD"
                listing = await _remote(folder, url, *asked, env=env)
                if head := re.match(r"ref: (\S+)", line(listing)):
                    await git(folder, "symbolic-ref", "HEAD", head[1], env=BARE)
                cache.seal(folder, _PARTS)
                cache.measure(folder)
        yield folder


async def _create(folder: Path) -> None:
    await git(folder, "init", "--quiet", "--bare", "--template=", "--object-format=sha1")
    cache.seal(folder, _PARTS)


async def _mend(folder: Path) -> None:
    """After damage, or a fetch that was killed. Others may be reading one that is still sound."""
    if cache.intact(folder, _PARTS):
        return
    for stale in folder.rglob("*.lock"):
        stale.unlink()
    if not (await try_git(folder, "fsck", "--no-dangling", env=BARE)).ok:
        cache.remove(folder)
        folder.mkdir()
    await _create(folder)


async def fetch(folder: Path, url: str, *refspecs: str, env: Mapping[str, str] = {}) -> None:
    flags = "--quiet", "--prune", "--no-write-fetch-head", "--no-auto-gc"
    await _remote(folder, url, "fetch", *flags, "--", public(url), *refspecs, env=env)


async def _remote(folder: Path, url: str, *args: str, env: Mapping[str, str]) -> bytes:
    if url != public(url):
        # Credentials travel in the environment, never in a command line or a stored file.
        protect(urlsplit(url).password or urlsplit(url).username or "")
        slot = int({**os.environ, **env}.get("GIT_CONFIG_COUNT") or 0)
        env = {
            **env,
            "GIT_CONFIG_COUNT": str(slot + 1),
            f"GIT_CONFIG_KEY_{slot}": "http.extraHeader",
            f"GIT_CONFIG_VALUE_{slot}": f"Authorization: Basic {_basic(url)}",
        }
    done = await try_git(folder, *args, env={**env, **BARE})
    if done.ok:
        return done.stdout
    message = f"Cannot fetch {public(url)}.\n{clip(done.output, 600)}"
    if done.limit or b"too slow" in done.stderr:
        raise CannotRun(message, "The server has stalled. Check the network, and try again.")
    raise UsageError(message, "Check the address, and that `git ls-remote` can read it.")


def _basic(url: str) -> str:
    parts = urlsplit(url)
    return b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
