"""`drift fix`: show each breakage with a contract test, repair it, and prove the whole."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from seatrial.core import events
from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun
from seatrial.core.text import count
from seatrial.drift.advisory import Advisory
from seatrial.drift.contract.contracts import Author, Contract, Reading, subjects
from seatrial.drift.flow.values import variables
from seatrial.drift.recipes import edits
from seatrial.drift.recipes.edits import Edit, NoRecipe
from seatrial.drift.recipes.recipe import edits_for
from seatrial.drift.scan import Analysis, Scan, analyse
from seatrial.drift.sites import Located, Outcome, Site, read_off
from seatrial.drift.workshop import Breakage, Refused, Workshop
from seatrial.models.ledger import Ledger, Usage
from seatrial.proof.gate import open_gate
from seatrial.proof.receipt import Receipt
from seatrial.repo.change import Change
from seatrial.repo.edit import source
from seatrial.repo.repository import Repository, Snapshot

MOST_CALLS = 20
"""For a model, over all call sites."""
UNREACHABLE = "No test can call the code: it runs as its file loads, or is not exported."


@dataclass(frozen=True)
class Repair(Scan):
    """The answer of `seatrial drift fix`."""

    patch: str = ""
    """As `repo.edit.source` gives it, so that `encode` gives its bytes back."""
    receipt: Receipt | None = None
    usage: Usage | None = None

    @property
    def exit_code(self) -> int:
        outcomes = {site.outcome for site in self.sites}
        undecided = self.receipt and self.receipt.verdict != "proven"
        return 1 if "manual" in outcomes or undecided else 3 if "cannot-test" in outcomes else 0


async def fix(
    repo: Repository,
    base: Snapshot,
    advisories: Sequence[Advisory],
    settings: Settings,
    *,
    ledger: Ledger | None = None,
    accept: Collection[str] = (),
    config: Path | None = None,
) -> Repair:
    """Fix what can be proven, writing nothing to the checkout. A `ledger` allows a model."""
    with events.stage("scan") as stage:
        analysis = await analyse(base.tree, advisories)
        stage.output = count(len(analysis.located), "call site")
    sites = dict(zip(analysis.located, analysis.scan.sites, strict=True))
    unsettled = [each for each, ruling in analysis.located.items() if ruling is None]
    plain = {each: _without_a_test(each, unsettled, bool(ledger)) for each in unsettled}
    sites |= {each: site for each, site in plain.items() if site}
    result = Repair(**vars(analysis.scan))
    if wanted := [each for each, site in plain.items() if site is None]:
        async with open_gate(repo, base, settings, config) as gate:
            job = Job(analysis, Workshop(gate, accept), sites)
            left = await job.apply_recipes(await job.examine(wanted))
            if ledger and left:
                await job.ask_model(left, settings, ledger)
            kept = job.workshop.kept
            patch = source(Change(base.tree, kept.head).patch)
            result = replace(result, patch=patch, receipt=kept.receipt)
    return replace(result, sites=tuple(sites.values()), usage=ledger.usage if ledger else None)


def _without_a_test(located: Located, others: Sequence[Located], has_model: bool) -> Site | None:
    advisory, read = located.advisory, read_off(located)
    untestable = (advisory.retired and not advisory.retired.successors) or (
        advisory.response and advisory.response.removed
    )
    if advisory.recipe is None and located.is_stale and (untestable or not has_model):
        return located.site("manual", advisory.advice)
    # A test cannot tell this call from a stale one like it in the same function.
    has_stale_twin = any(each.is_stale for each in _twins(located, others))
    if read.outcome == "cannot-test" or (has_stale_twin and not located.is_stale):
        return read
    return None if subjects(located) else located.site("cannot-test", UNREACHABLE)


def _twins(located: Located, others: Iterable[Located]) -> list[Located]:
    def keys(one: Located) -> set[tuple[str, int, str]]:
        return {(one.advisory.id, id(x.entry), x.match.regex) for x in subjects(one) or ()}

    near = (x for x in others if x is not located and x.call.path == located.call.path)
    return [each for each in near if keys(each) & keys(located)]


@dataclass
class Job:
    analysis: Analysis
    workshop: Workshop
    sites: dict[Located, Site]
    _edits: dict[Breakage, set[Edit]] = field(default_factory=dict)

    async def examine(self, wanted: Sequence[Located]) -> list[Breakage]:
        """Run every site's tests on the code as it is."""
        gate = self.workshop.gate
        author = Author(gate, self.analysis)
        tests = {x: [author.contract(one) for one in subjects(x) or ()] for x in wanted}
        with events.stage("contracts", count(len(wanted), "site")) as stage:
            every = [test for each in tests.values() for test in each]
            readings = await self.workshop.run(gate.base.tree, every)
            found = [x for each in wanted if (x := self._judge(each, tests[each], readings))]
            stage.output = f"{len(found)} of {count(len(wanted), 'site')} broken"
        return found

    def _judge(
        self, located: Located, tests: Sequence[Contract], readings: dict[str, Reading]
    ) -> Breakage | None:
        said = {readings[each.path].state: readings[each.path].output for each in tests}
        if "fails" in said:
            reason = "Its contract test could not run, or fails for another reason than the change."
            self.sites[located] = replace(located.site("cannot-test", reason), output=said["fails"])
        elif "says-nothing" in said:
            reason = (
                "The function returns nothing, so a test cannot see what it makes of the answer."
            )
            self.sites[located] = located.site("cannot-test", reason)
        elif "breaks" in said:
            broken = tuple(each for each in tests if readings[each.path].state == "breaks")
            return Breakage(located, broken, said["breaks"])
        elif located.is_stale and not located.advisory.response:
            reason = "It names the old contract, but not on the path that made-up arguments take."
            self.sites[located] = located.site("cannot-test", reason)
        else:
            doubt = (
                "The test passes, though the code names only the old status: check what it does."
            )
            self.sites[located] = located.site("already-handled", doubt * located.is_stale)
        return None

    async def apply_recipes(self, broken: Sequence[Breakage]) -> list[Breakage]:
        """All at once if the gate agrees, and else group by group. Returns what is left."""
        for each in broken:
            try:
                made = (edits_for(self.analysis, test.sighting.match) for test in each.contracts)
                self._edits[each] = {edit for one in made for edit in one}
            except NoRecipe as why:
                self._note(each, "manual", str(why))
        await self._drop_unreached()
        groups = _groups(self._edits)
        if groups and not await self._try(list(self._edits)) and len(groups) > 1:
            for group in groups:
                await self._try(group)
        return [each for each in broken if self.sites[each.located].outcome == "manual"]

    async def _drop_unreached(self) -> None:
        """Where two calls look alike to a test, each one's edit must be needed for it to pass."""
        for each, own in list(self._edits.items()):
            twins = _twins(each.located, (other.located for other in self._edits))
            rest = {
                x for other, made in self._edits.items() if other.located in twins for x in made
            }
            if twins and not own <= rest:
                tree = edits.apply(self.workshop.gate.base.tree, rest)
                readings = await self.workshop.run(tree, each.contracts)
                if any(reading.state == "passes" for reading in readings.values()):
                    del self._edits[each]
                    self._note(each, "cannot-test", "Made-up arguments do not lead to this call.")

    async def _try(self, group: Sequence[Breakage]) -> bool:
        workshop = self.workshop
        made = {edit for each in (*workshop.kept.fixed, *group) for edit in self._edits[each]}
        with events.stage("prove", f"recipes for {count(len(group), 'site')}") as stage:
            try:
                await workshop.keep(edits.apply(workshop.gate.base.tree, made), group)
            except (NoRecipe, Refused) as why:
                stage.failed, stage.output = True, str(why).partition("\n")[0]
                for each in group:
                    self._note(each, "manual", str(why))
                return False
            stage.output = f"{count(len(group), 'site')} fixed"
        for each in group:
            self._fixed(each, each.located.advisory.recipe or "")
        return True

    async def ask_model(self, left: Sequence[Breakage], settings: Settings, ledger: Ledger) -> None:
        from seatrial.drift.model import Mender

        mender = Mender.of(self.workshop, settings, ledger)
        for each in left:
            try:
                await mender.mend(each)
            except (Refused, CannotRun) as why:
                self._note(each, "manual", f"{self.sites[each.located].reason}\n{why}")
            else:
                self._fixed(each, "model")

    def _note(self, breakage: Breakage, outcome: Outcome, reason: str) -> None:
        site = breakage.located.site(outcome, reason)
        self.sites[breakage.located] = replace(site, output=breakage.output)

    def _fixed(self, breakage: Breakage, by: str) -> None:
        receipt, tests = self.workshop.kept.receipt, tuple(x.path for x in breakage.contracts)
        folders = (x.folder for x in (receipt.ran if receipt else ()) if x.name == "typecheck")
        checked = any(breakage.located.call.path.startswith(folder) for folder in folders)
        sent = (text for each in breakage.located.matches for text in each.sent)
        names = sorted({name for text in sent for name in variables(text)})
        notes = [f"Only the default changed: check {name} too." for name in names]
        self._note(breakage, "fixed", " ".join(notes + ["Not type-checked."] * (not checked)))
        self.sites[breakage.located] = replace(self.sites[breakage.located], by=by, tests=tests)


def _groups(made: dict[Breakage, set[Edit]]) -> list[list[Breakage]]:
    """Sites stand or fall together where they share an edit, or a function under test."""
    groups: list[tuple[set[object], list[Breakage]]] = []
    for each, own in made.items():
        advisory = each.located.advisory.id
        marks: set[object] = {*own, *((advisory, id(x.sighting.entry)) for x in each.contracts)}
        joined = [group for group in groups if group[0] & marks]
        groups = [group for group in groups if group not in joined]
        members = [member for group in joined for member in group[1]]
        groups.append((marks.union(*(group[0] for group in joined)), [*members, each]))
    return [members for _, members in groups]
