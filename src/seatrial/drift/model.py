"""The optional last resort: a model edits the source that no recipe fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from seatrial.core import events
from seatrial.core.config import Settings
from seatrial.core.errors import UsageError
from seatrial.core.markdown import fence
from seatrial.drift.flow.values import literals
from seatrial.drift.report import describe
from seatrial.drift.workshop import Breakage, Refused, Workshop
from seatrial.fix import editing
from seatrial.fix.job import Options
from seatrial.fix.tools import Edit
from seatrial.fix.veil import WITHHELD, veiled
from seatrial.models.failures import Unusable
from seatrial.models.ledger import Ledger, OutOfBudget
from seatrial.models.model import Model, chosen
from seatrial.repo.change import Change
from seatrial.repo.syntax import span
from seatrial.repo.tree import Tree
from seatrial.stacks.language import Role

ATTEMPTS = 3
LARGEST_FILE = 200_000


@dataclass(frozen=True)
class Migration:
    """The edits that move the call to the new API. With none, `explanation` says why not."""

    explanation: str
    edits: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Mender:
    workshop: Workshop
    model: Model

    @classmethod
    def of(cls, workshop: Workshop, settings: Settings, ledger: Ledger) -> Self:
        return cls(workshop, Model(chosen(settings), ledger))

    async def mend(self, breakage: Breakage) -> None:
        """Add a fix for one site to the workshop's change, or raise Refused."""
        workshop, start = self.workshop, self.workshop.kept.source
        readings = await workshop.run(start, breakage.contracts)
        if all(each.state == "passes" for each in readings.values()):
            return await workshop.keep(start, [breakage])  # an earlier edit covers it
        paths = self._files(start, breakage)
        prompt = _prompt(start, paths, breakage)
        for attempt in range(1, ATTEMPTS + 1):
            answer = await self._ask(prompt, breakage, attempt)
            try:
                edited = await self._edited(start, answer, paths)
                return await workshop.keep(edited, [breakage])
            except UsageError as error:
                why = str(error)
            except Refused as error:
                why = await self._told(error, edited, breakage)
            prompt += f"\n\n# A refused attempt\n{fence(repr(answer.edits))}\n{fence(why)}"
        raise Refused(f"The model's {ATTEMPTS} attempts were refused. The last: {why}")

    async def _told(self, refusal: Refused, edited: Tree, breakage: Breakage) -> str:
        """Why an edit was refused, from runs in which it could read no secret file."""
        if not (gate := veiled(self.workshop.gate)):
            return str(refusal)
        workshop = Workshop(gate, self.workshop.accept)
        workshop.kept = self.workshop.kept
        try:
            await workshop.keep(edited, [breakage])
        except Refused as error:
            return str(error)
        return WITHHELD

    async def _ask(self, prompt: str, breakage: Breakage, attempt: int) -> Migration:
        advisory, call = breakage.located.advisory, breakage.located.call
        # The same in any process, so that a resumed job does not pay again.
        key = f"{advisory.id}, {call.path} at {span(call.node)}, attempt {attempt}"
        system = Path(__file__).with_suffix(".txt").read_text("utf-8")
        try:
            with events.stage("model", advisory.id):
                answer = await self.model.ask(system, prompt, Migration, key)
        except (OutOfBudget, Unusable) as error:
            raise Refused(str(error)) from error
        if not answer.edits:
            raise Refused(f"The model declined: {answer.explanation}")
        return answer

    def _files(self, tree: Tree, breakage: Breakage) -> list[str]:
        """The source on the way to the request, and wherever its URL and answer are handled."""
        paths = [breakage.located.call.path]
        for request in (each.sighting.match.request for each in breakage.contracts):
            code = (*request.stack, *literals(request.urls), *(x.code for x in request.uses))
            paths += sorted(each.path for each in code)
        if len(tree.read(paths[0])) > LARGEST_FILE:
            raise Refused(
                f"{paths[0]} is over {LARGEST_FILE:,} bytes, too large to send to a model."
            )
        small = (x for x in dict.fromkeys(paths) if len(tree.read(x)) <= LARGEST_FILE)
        sources = (x for x in small if self.workshop.gate.role(tree, x) is Role.SOURCE)
        return [path for path in sources if not path.endswith((".d.ts", ".d.mts", ".d.cts"))]

    async def _edited(self, tree: Tree, answer: Migration, paths: Sequence[str]) -> Tree:
        edited = editing.apply(tree, answer.edits)
        if outside := [path for path in Change(tree, edited).paths if path not in paths]:
            raise UsageError(f"{outside[0]} may not be changed: only {', '.join(paths)}.")
        bounds = editing.Bounds(self.workshop.gate, tree, Options(max_files=len(paths)))
        await bounds.check_fix(tree, edited)
        return edited


def _prompt(tree: Tree, paths: Sequence[str], breakage: Breakage) -> str:
    call = breakage.located.site("affected")
    parts = [
        f"# The advisory\n{fence(describe(breakage.located.advisory))}",
        f"# The call\n{call.file}, line {call.line}",
        *(f"# Source: {path}\n{fence(tree.text(path))}" for path in paths),
        *(f"# The test: {x.path}\n{fence(x.source.decode())}" for x in breakage.contracts),
        f"# Its output\n{fence(breakage.output)}",
    ]
    return "\n\n".join(parts)
