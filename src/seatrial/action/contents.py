"""Submodules and Git LFS content, without which a test that needs them fails on both sides."""

import posixpath
from collections.abc import Mapping
from contextlib import suppress

from seatrial.core import events
from seatrial.core.errors import CannotRun
from seatrial.core.text import clip
from seatrial.github.address import Address, parse_remote
from seatrial.github.client import GitHub
from seatrial.github.transport import fetch, remote_git
from seatrial.repo.git import names, try_git
from seatrial.repo.repository import Repository, Snapshot
from seatrial.repo.tree import Tree


async def fetch_contents(
    github: GitHub, repo: Repository, address: Address, base: Snapshot, head: Snapshot
) -> None:
    # Only the base says where: a pull request could name any repository that the token reads.
    places = await _places(address, base.tree)
    for each in (base, head):
        await _submodules(github, repo, places, each.tree)
        await _large_files(github, repo, address, each)


async def _places(address: Address, tree: Tree) -> dict[str, Address]:
    """For each submodule's path, its repository, if that is on the same site."""
    if not (modules := tree.entry(".gitmodules")):
        return {}
    listing = await try_git(tree.store.folder, "config", "-lz", "--blob", modules.blob)
    values = dict(each.partition("\n")[::2] for each in names(listing.stdout))
    places = {}
    for key in (key for key in values if key.endswith(".path")):
        url = values.get(f"{key.removesuffix('.path')}.url", "")
        if url.startswith("../"):
            url = address.site + posixpath.normpath(f"/{address}/{url}")
        if (place := parse_remote(url)) and place.site == address.site:
            places[values[key]] = place
    return places


async def _submodules(
    github: GitHub, repo: Repository, places: Mapping[str, Address], tree: Tree
) -> None:
    for path, place in places.items():
        if (pin := tree.entry(path)) and pin.is_submodule and pin.blob not in repo.store.objects:
            with suppress(CannotRun):  # the receipt names what is missing
                if await fetch(github, repo, place, pin.blob):
                    inner = repo.store.tree(pin.blob)
                    await _submodules(github, repo, await _places(place, inner), inner)


async def _large_files(github: GitHub, repo: Repository, address: Address, at: Snapshot) -> None:
    attributes = (path for path in at.tree.files if path.endswith(".gitattributes"))
    if any("filter=lfs" in at.tree.text(path) for path in attributes):
        url, storage = f"lfs.url={address.git_url}/info/lfs", f"lfs.storage={repo.git_dir}/lfs"
        command = "-c", url, "-c", storage, "lfs", "fetch", address.git_url, at.commit
        if not (done := await remote_git(github, repo, *command)).ok:
            events.emit("clone", "note", f"git lfs fetch: {clip(done.output, 600)}")
