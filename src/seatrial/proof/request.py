"""Proving a change that someone else made: what every door onto `prove` calls."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from seatrial.core.config import LARGEST_INPUT, Settings
from seatrial.core.errors import UsageError
from seatrial.core.text import some
from seatrial.proof.gate import open_gate
from seatrial.proof.receipt import Receipt, Scope
from seatrial.repo.repository import Repository, Snapshot


async def find_change(
    repo: Repository, base: str | None = None, patch: bytes | None = None
) -> tuple[Snapshot, Snapshot]:
    """The base and the head: a patch on the base, or the working tree on its fork point."""
    if patch is None:
        start, head = await repo.fork_point(base), await repo.working_tree()
    elif not patch.strip():
        raise UsageError("The patch is empty.", "Make one with `git diff`.")
    elif len(patch) > LARGEST_INPUT:
        raise UsageError(f"The patch is over {LARGEST_INPUT // 10**6} MB.", "Split it.")
    else:
        start = await repo.at(base or "HEAD")
        head = replace(start, tree=await start.tree.apply(patch))
    if start.tree == head.tree:
        hint = "Edit some files, give a --patch, or name an earlier --base such as HEAD~1."
        raise UsageError(f"There is no change against {start.label}.", hint)
    return start, head


async def prove_change(
    repo: Repository,
    base: Snapshot,
    head: Snapshot,
    settings: Settings,
    config: Path | None = None,
    *,
    scope: Scope = "all",
    accept: Collection[str] = (),
) -> Receipt:
    async with open_gate(repo, base, settings, config, head.tree) as gate:
        receipt = await gate.prove(head.tree, scope=scope, accept=accept)
    if not head.left_out:
        return receipt
    note = f"Left out, as they are untracked and look like secrets: {some(head.left_out)}."
    return replace(receipt, notes=(*receipt.notes, note))
