"""A new repository of the user's, with some files as its first commit. It is safe to repeat."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pygit2

from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.scratch import scratch_folder
from seatrial.core.text import clip
from seatrial.github.client import GitHub, Refused, Unavailable
from seatrial.github.transport import remote_git
from seatrial.publish import description
from seatrial.publish.access import address_of
from seatrial.publish.commit import COMMITTER
from seatrial.repo.repository import Repository
from seatrial.repo.tree import Store


@dataclass(frozen=True)
class Founding:
    name: str
    private: bool
    about: str
    """Its description, which no other repository has: an earlier try's is known by it."""
    title: str
    seconds: int
    """The commit's time, so that each try makes the same commit."""


async def found(github: GitHub, founding: Founding, files: Mapping[str, bytes]) -> str:
    """The repository's URL. Nothing is forced, so no commit that is there can be lost."""
    github.require_token()
    facts = await _created(github, founding)
    address = address_of(github, facts)
    with scratch_folder() as folder:
        store = Store(folder)
        tree, title = store.empty().with_files(files), description.title(founding.title)
        author = pygit2.Signature(*COMMITTER, founding.seconds, 0)
        commit = store.objects.create_commit(None, author, author, f"{title}\n", tree.id, [])
        refspec = f"{commit}:refs/heads/{facts['default_branch']}"
        repo = Repository(address.git_url, folder, None, store)
        done = await remote_git(github, repo, "push", "--", address.git_url, refspec)
    if not done.ok:
        message = f"{address} was made, but the push to it failed.\n{clip(done.output, 600)}"
        raise CannotRun(message, "Try again with the same name.")
    return f"{address.site}/{address}"


async def _created(github: GitHub, founding: Founding) -> Any:
    fields = {"name": founding.name, "private": founding.private, "description": founding.about}
    try:
        return await github.write("POST", "/user/repos", **fields)
    except (Refused, Unavailable) as error:
        name = f"{(await github.get('/user'))['login']}/{founding.name}"
        with suppress(UsageError):  # there is none
            facts = await github.get(f"/repos/{name}")
            if all(facts[key] == fields[key] for key in ("private", "description")):
                return facts
        if "already exists" in error.message:
            raise UsageError(f"The name {name} is taken.", "Choose another name.") from error
        raise
