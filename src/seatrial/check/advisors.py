"""Who gives the reviews: the host's own delegation, signed-in CLIs, or models that the user named.

Every report is kept by its question, so the same diff is never paid for or asked about twice.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from seatrial.check.brief import Brief, Seat
from seatrial.check.clis import CLIS, Access
from seatrial.check.report import Report, parse
from seatrial.check.request import Request
from seatrial.core import cache, events
from seatrial.core.errors import CannotRun, SeatrialError, UsageError
from seatrial.core.text import clip, count, decode, plain
from seatrial.models.ledger import Ledger
from seatrial.models.model import Model

HOST = "host"
_FAMILIES = {
    "openai": r"codex|gpt|\bo\d",
    "anthropic": "claude|opus|sonnet|haiku",
    "google": "gemini",
}


@dataclass(frozen=True)
class Opinion:
    """Who took a seat, and what they made of it."""

    seat: Seat
    advisor: str
    model: str
    access: Access
    summary: str

    @property
    def family(self) -> str:
        """Models that may be one and the same share a family. Empty where it is not known."""
        name = self.model.lower()
        return next((key for key, words in _FAMILIES.items() if re.search(words, name)), name)


@dataclass(frozen=True)
class Handover:
    """A question for the host to delegate. The answer goes in `report`."""

    seat: Seat
    brief: str
    report: str


@dataclass
class Advisors:
    request: Request
    ledger: Ledger
    missing: dict[str, str] = field(default_factory=dict)
    """Why each advisor that was looked for gave nothing."""
    handovers: list[Handover] = field(default_factory=list)
    _seated: dict[Seat, str] = field(default_factory=dict)
    _access: dict[str, Access] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.request.reviewers:
            if name not in (*CLIS, HOST) and ":" not in name:
                hint = f"Use {', '.join(CLIS)}, {HOST}, or a model as PROVIDER:NAME."
                raise UsageError(f"There is no reviewer `{name}`.", hint)

    def _names(self, *, panel: bool) -> list[str]:
        named, host = self.request.reviewers, [HOST] * self.request.host
        order = [*named, *host] if named else ["codex", *host, *CLIS] if panel else [*host, *CLIS]
        return list(dict.fromkeys(order))

    async def available(self, *, panel: bool) -> list[str]:
        """Those that can be asked, in the order of the seats. One is enough for a plain review."""
        found = []
        for name in self._names(panel=panel):
            if name not in self._access and name not in self.missing:
                try:
                    self._access[name] = await self._probe(name)
                except CannotRun as error:
                    self.missing[name] = error.message
            found += [] if name in self.missing else [name]
            if len(found) == (3 if panel else 1):
                break
        return found

    async def _probe(self, name: str) -> Access:
        if name not in CLIS:
            return "unverified" if name == HOST else "metered"
        access = await CLIS[name].access()
        if access == "metered" and name not in self.request.reviewers:
            raise CannotRun(f"It is signed in with a metered key: --reviewer {name} would use it.")
        return access

    async def ask(self, brief: Brief, *, panel: bool) -> tuple[Opinion, Report] | None:
        """Ask the first reviewer or, on a panel, the first of those who hold the fewest seats.

        One that fails gives way to the next. None if nobody is left, or the host has yet to answer.
        """
        while names := await self.available(panel=panel):
            others = [name for seat, name in self._seated.items() if seat != brief.seat]
            name = min(names, key=others.count)
            self._seated |= {brief.seat: name} if panel else {}
            try:
                report = await self._report(name, brief)
            except SeatrialError as error:
                if name == HOST:
                    raise
                self.missing[name] = clip(error.message, 400)
                continue
            if report is None:
                return None
            model = plain(report.model)[:80] if name == HOST else name
            summary = clip(report.summary, 1000)
            return Opinion(brief.seat, name, model, self._access[name], summary), report
        return None

    async def _report(self, name: str, brief: Brief) -> Report | None:
        async with cache.entry("reviews", cache.digest(name, brief.key)) as folder:
            path = folder / "report.json"
            if name == HOST:
                cache.write_atomically(folder / "brief.md", brief.text.encode())
                return self._from_host(Handover(brief.seat, str(folder / "brief.md"), str(path)))
            if report := cache.load(path, Report):
                return report
            with events.stage(brief.seat, name) as stage:
                report = await self._consult(name, brief)
                cache.save(path, report)
                stage.output = f"{name}: {count(len(report.findings or report.rulings), 'point')}"
            return report

    def _from_host(self, handover: Handover) -> Report | None:
        if not (path := Path(handover.report)).exists():
            self.handovers.append(handover)
            return None
        try:
            return parse(decode(path.read_bytes()))
        except ValueError as error:
            hint = f"Write it again, in the form that {handover.brief} ends with."
            raise UsageError(f"{path} is not a report: {error}.", hint) from error

    async def _consult(self, name: str, brief: Brief) -> Report:
        if name not in CLIS:
            return await Model(name, self.ledger).ask("You review code.", brief.text, Report)
        reply = await CLIS[name].ask(brief.text)
        try:
            return parse(reply)
        except ValueError as error:
            raise CannotRun(f"Its answer is not a report: {error}.") from error
