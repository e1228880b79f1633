"""`seatrial drift`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter
from rich.text import Text

from seatrial.cli.options import Accept, Count, Json, Repo
from seatrial.cli.output import coloured_diff, out, print_json
from seatrial.cli.producing import Producing
from seatrial.core.config import Settings, load_settings
from seatrial.core.errors import UsageError
from seatrial.core.text import count, plain
from seatrial.drift.advisory import Advisory, load_advisories
from seatrial.drift.report import caveats, describe
from seatrial.drift.scan import Scan, scan
from seatrial.drift.search import Search
from seatrial.repo.edit import encode
from seatrial.repo.repository import Repository, Snapshot, open_repository

if TYPE_CHECKING:
    from seatrial.drift.fix import Repair
    from seatrial.models.ledger import Ledger

Folders = Annotated[
    tuple[Path, ...], Parameter(consume_multiple=False, help="A folder of your own advisories.")
]
_STAGES = ("snapshot", "scan", "install", "contracts", "prove", "model", "publish")
_STYLES = {"fixed": "green", "already-handled": "dim", "affected": "red"}

command = App(name="drift", help="Find and fix the calls that a provider's API change breaks.")


@command.command(name="list")
def list_advisories(id: str = "", /, *, advisories: Folders = (), json: Json = False) -> None:
    """List the advisories, or show the one with this ID."""
    found = [each for each in load_advisories(advisories) if id in ("", each.id)]
    if not found:
        raise UsageError(f"There is no advisory {id}.", "See `seatrial drift list`.")
    if json:
        print_json({"advisories": found})
    elif id:
        out.print(plain("\n".join([describe(found[0]), *found[0].endpoints, *found[0].sources])))
    else:
        width = max(len(each.id) for each in found)
        for each in found:
            note = "  (partly unconfirmed)" if each.unconfirmed else ""
            out.print(f"{each.id:<{width}}  {each.kind:<8}  {each.recipe or 'no recipe'}{note}")


@command.command(name="scan")
async def scan_command(*, repo: Repo = ".", advisories: Folders = (), json: Json = False) -> int:
    """List the affected call sites. It runs none of your code. Exits with 1 if there are any."""
    known = load_advisories(advisories)
    async with open_repository(repo) as repository:
        now = await repository.working_tree()
        found = await scan(now.tree, known, Search.of_working_tree(now, repository.checkout))
    affected = any(site.outcome == "affected" for site in found.sites)
    if json:
        print_json(found)
    else:
        _show(found)
        if affected:
            out.print("To prove and repair them: seatrial drift fix")
    return int(affected)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Flags(Producing):
    """
    Parameters
    ----------
    llm
        Let a model try where no recipe fits.
    max_calls
        With --llm: the most model calls in all (20).
    """

    advisories: Folders = ()
    llm: bool = False
    max_calls: Count = None
    accept: Accept = ()

    def check(self) -> None:
        super().check()
        if self.apply and self.pr:
            message = "--pr starts from the pushed branch, not your files."
            raise UsageError(message, "Leave out --apply.")
        if (self.model or self.max_calls) and not self.llm:
            raise UsageError("No model is used without --llm.", "Add --llm.")


@command.command(name="fix")
async def fix_command(*, flags: Flags = Flags()) -> int:
    """Show each breakage with a contract test, repair it, and prove the repair. It needs no key.

    Your checkout stays as it is unless you add --apply. --pr opens one pull request for each
    advisory. Exits with 0 if nothing is left to do.
    """
    from seatrial.cli.progress import progress
    from seatrial.cli.sandbox import settings_with_sandbox

    flags.check()
    known, ledger = load_advisories(flags.advisories), _ledger(flags)
    async with open_repository(flags.repo) as repo:
        flags.check_place(repo)
        settings = await settings_with_sandbox(sandbox=flags.sandbox, model=flags.model)
        with progress(_STAGES):
            work = _open_pulls if flags.pr else _fix_here
            repair, more = await work(Run(repo, settings, flags, ledger), known)
    if flags.json:
        print_json(vars(repair) | {"usage": repair.usage and repair.usage.as_json()} | more)
    else:
        _present(repair, applied=flags.apply)
    return repair.exit_code


def _ledger(flags: Flags) -> "Ledger | None":
    from seatrial.drift.fix import MOST_CALLS
    from seatrial.models.ledger import Ledger
    from seatrial.models.model import chosen

    if not flags.llm:
        return None
    chosen(settings := load_settings(model=flags.model))
    calls = flags.max_calls or min(settings.budget.calls, MOST_CALLS)
    return Ledger(replace(settings.budget, calls=calls))


@dataclass(frozen=True)
class Run:
    repo: Repository
    settings: Settings
    flags: Flags
    ledger: "Ledger | None"

    async def fix(self, base: Snapshot, advisories: Sequence[Advisory]) -> "Repair":
        from seatrial.drift.fix import fix

        accept, config = self.flags.accept, self.flags.config
        return await fix(
            self.repo,
            base,
            advisories,
            self.settings,
            ledger=self.ledger,
            accept=accept,
            config=config,
        )


async def _fix_here(run: Run, known: Sequence[Advisory]) -> tuple["Repair", dict[str, object]]:
    from seatrial.repo.change import Change

    repo, flags = run.repo, run.flags
    base = await flags.start(repo)
    repair = await run.fix(base, known)
    if flags.apply and repair.receipt:
        await repo.apply(Change(base.tree, repo.store.tree(repair.receipt.subject.head_tree)))
    return repair, {"applied": flags.apply and bool(repair.patch)}


async def _open_pulls(run: Run, known: Sequence[Advisory]) -> tuple["Repair", dict[str, object]]:
    from seatrial.drift.pulls import open_pulls
    from seatrial.publish.publisher import open_publisher

    async with open_publisher(run.repo, run.flags.base) as publisher:
        fix = partial(run.fix, publisher.start)
        repair, pulls = await open_pulls(publisher, known, fix, draft=not run.flags.ready)
    return repair, {"pull_requests": pulls}


def _show(found: Scan) -> None:
    for advisory in found.advisories:
        sites = [each for each in found.sites if each.advisory == advisory.id]
        out.print(Text.assemble((advisory.id, "bold"), "\n  ", plain(advisory.summary)))
        for site in sites:
            outcome = f"{site.outcome:<16}", _STYLES.get(site.outcome, "yellow")
            maker = f"  by {site.by}" if site.by else ""
            out.print(
                Text.assemble("  ", outcome, plain(f"{site.file}:{site.line}"), (maker, "dim"))
            )
            for text in filter(None, (site.output, site.reason)):
                out.print(indent(plain(text), "    "), style="dim")
        if any(site.outcome != "already-handled" for site in sites):
            for line in caveats(advisory):
                out.print(f"  {plain(line)}", style="yellow" if line[0] == "W" else "dim")
        out.print()
    for remark in found.not_applicable:
        out.print(plain(f"Left alone: {remark.file}, for {remark.reason}"))
    for remark in found.unread:
        out.print(plain(f"Not scanned: {remark.file}, as {remark.reason}."), style="yellow")
    tally = Counter(site.outcome for site in found.sites)
    figures = ", ".join(f"{number} {outcome}" for outcome, number in tally.items())
    out.print(f"{count(len(found.sites), 'call site')}{': ' if figures else ''}{figures}.")


def _present(repair: "Repair", *, applied: bool) -> None:
    from seatrial.cli.receipt import show

    if repair.receipt:
        tests = {path.encode() for site in repair.sites for path in site.tests}
        files = encode(repair.patch).split(b"\ndiff --git ")
        fixes = [x for x in files if not any(path in x.partition(b"\n")[0] for path in tests)]
        out.print(coloured_diff(b"\ndiff --git ".join(fixes)), end="\n\n")
        show(repair.receipt)
        out.print()
    _show(repair)
    if repair.usage:
        out.print(str(repair.usage), style="dim")
    if repair.patch:
        out.print("Written to your checkout." if applied else "To write it: add --apply.")
