"""Where a required check differs from `prove`, as its answer binds everybody's later changes."""

import tempfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from seatrial.core.config import Project, Settings
from seatrial.core.errors import SeatrialError, UsageError
from seatrial.proof.findings import FINAL, finding
from seatrial.proof.guards import guard
from seatrial.proof.receipt import Finding, Receipt, Subject
from seatrial.proof.request import prove_change
from seatrial.proof.split import Split, is_prose
from seatrial.proof.summary import summarise, verdict
from seatrial.repo.change import Change
from seatrial.repo.repository import Repository, Snapshot
from seatrial.repo.tree import Tree
from seatrial.stacks.detect import CONFIG_FILE, NO_PROJECT, find_stacks, load_project

IF_WANTED = "If that is wanted, accept this finding."
OWN_FAULT = "This works on the base. Mend the change, or set its commands in seatrial.toml."
OWN_SETTINGS = "The base's settings could not test it, so it was judged by its own."


async def judge_change(
    repo: Repository,
    base: Snapshot,
    head: Snapshot,
    settings: Settings,
    accept: Collection[str],
    workflow: str,
) -> Receipt:
    change = Change(base.tree, head.tree)
    doubts = _settled(accept, *_doubts(change, workflow))
    rest = {*accept} - {each.id for each in doubts}
    if not all(each.accepted for each in doubts):
        receipt = _untested(base, change, "Nothing runs until these findings are settled.")
    elif _project(base.tree) != _project(head.tree):
        receipt = await _with_new_settings(repo, base, head, settings, rest)
    elif _only_prose(change) and not find_stacks(base.tree, load_project(base.tree)):
        found = _settled(rest, *guard(Split(change, [])))
        receipt = replace(_untested(base, change, NO_PROJECT[0]), findings=found)
    else:
        receipt = await _tested(repo, base, head, settings, rest)
    findings = (*doubts, *receipt.findings)
    receipt = replace(receipt, findings=findings, verdict=verdict(findings, receipt.witnesses))
    return replace(receipt, summary=summarise(receipt))


def _doubts(change: Change, workflow: str) -> Iterator[Finding]:
    """What no run of the tests would show."""
    base, head = change.base, change.head
    if workflow in change.paths and base.entry(workflow):
        message = "The change edits the workflow that checks it."
        yield finding("check-disabled", message, workflow, todo=IF_WANTED)
    try:
        find_stacks(head, project := load_project(head))
    except UsageError as error:
        todo = error.hint or "Correct the settings."
        yield finding("environment", error.message, _settings_file(head), todo=todo)
    else:
        if project != _project(base):
            message = "The change edits Seatrial's settings, which will judge every later change."
            yield finding("check-disabled", message, _settings_file(head), todo=IF_WANTED)
    for path in change.paths:
        pins = (each for each in (base.entry(path), head.entry(path)) if each and each.is_submodule)
        if any(pin.blob not in base.store.objects for pin in pins):
            message = "The change moves a submodule that is not here, so no test can enter it."
            yield finding("thin-run", message, path, todo="Test it another way, and accept this.")


def _project(tree: Tree) -> Project | None:
    with suppress(UsageError):
        return load_project(tree)
    return None


def _settings_file(tree: Tree) -> str:
    named = (path for path in tree.files if path.lower() == CONFIG_FILE)
    return next(named, "pyproject.toml" if tree.entry("pyproject.toml") else CONFIG_FILE)


def _settled(accept: Collection[str], *findings: Finding) -> tuple[Finding, ...]:
    return tuple(replace(f, accepted=f.id in accept and f.kind not in FINAL) for f in findings)


def _untested(base: Snapshot, change: Change, why: str) -> Receipt:
    subject = Subject(base.label, base.commit, change.base.id, change.head.id, change.paths)
    return Receipt("unproven", subject, notes=(why,), sandbox="none", enforced=("nothing ran",))


async def _with_new_settings(
    repo: Repository, base: Snapshot, head: Snapshot, settings: Settings, accept: Collection[str]
) -> Receipt:
    """By the base's settings alone, no change could pass that mends or first adds them."""
    with suppress(SeatrialError):
        receipt = await prove_change(repo, base, head, settings, accept=accept)
        if receipt.verdict != "cannot-test":
            return receipt
    name = _settings_file(head.tree)
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, name)).write_bytes(head.tree.read(name))
        receipt = await prove_change(repo, base, head, settings, config, accept=accept)
    return replace(receipt, notes=tuple(OWN_SETTINGS if folder in n else n for n in receipt.notes))


async def _tested(
    repo: Repository, base: Snapshot, head: Snapshot, settings: Settings, accept: Collection[str]
) -> Receipt:
    """Docs pass on a base that cannot be tested, but not where they are what breaks the install."""
    receipt = await prove_change(repo, base, head, settings, accept=accept)
    if not (broken := [each for each in receipt.findings if each.kind == "environment"]):
        return receipt
    already = {each.id for each in (await prove_change(repo, base, base, settings)).findings}
    own = [replace(each, todo=OWN_FAULT) for each in broken if each.id not in already]
    old = [each for each in broken if each.id in already]
    others = [each for each in receipt.findings if each not in broken]
    if _only_prose(Change(base.tree, head.tree)):
        notes = (*receipt.notes, *(f"Not tested, as on the base: {each.message}" for each in old))
        return replace(receipt, findings=(*own, *others), notes=notes)
    return replace(receipt, findings=(*own, *old, *others))


def _only_prose(change: Change) -> bool:
    return all(map(is_prose, change.paths))
