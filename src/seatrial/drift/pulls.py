"""One pull request for each advisory, proven on the pushed base branch."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from seatrial.core import events
from seatrial.core.text import count
from seatrial.drift.advisory import Advisory
from seatrial.drift.fix import Repair
from seatrial.drift.report import describe
from seatrial.drift.scan import scan
from seatrial.proof.receipt import Receipt
from seatrial.publish.proposal import Part, Proposal
from seatrial.publish.publisher import Declined, Published, Publisher
from seatrial.repo.edit import encode

Fixer = Callable[[Sequence[Advisory]], Awaitable[Repair]]


async def open_pulls(
    publisher: Publisher, advisories: Sequence[Advisory], fix: Fixer, *, draft: bool
) -> tuple[Repair, dict[str, Published]]:
    """The sites of all advisories, and the pull request of each that has a proven fix."""
    found, pulls = await scan(publisher.start.tree, advisories), {}
    whole = replace(Repair(**vars(found)), sites=())
    for advisory in found.advisories:
        sites = tuple(each for each in found.sites if each.advisory == advisory.id)
        try:
            await publisher.ensure_welcome(advisory.id)
        except Declined as declined:
            sites = tuple(replace(x, outcome="manual", reason=declined.message) for x in sites)
        else:
            repair = await fix([advisory])
            whole, sites = replace(whole, usage=repair.usage), repair.sites
            if repair.receipt and repair.receipt.verdict == "proven":
                proposal = proposal_of(advisory, repair, repair.receipt)
                pulls[advisory.id] = await publisher.publish(proposal, draft=draft)
                events.emit("publish", "note", pulls[advisory.id].url)
            elif repair.receipt:
                flags = " ".join(f"--accept {each.id}" for each in repair.receipt.open_findings)
                why = f"The fix updates the project's own tests. To agree, add: {flags}"
                sites = tuple(
                    replace(x, outcome="manual", reason=why) if x.by else x for x in sites
                )
        whole = replace(whole, sites=whole.sites + sites)
    return whole, pulls


def proposal_of(advisory: Advisory, repair: Repair, receipt: Receipt) -> Proposal:
    fixed = [each for each in repair.sites if each.outcome == "fixed"]
    rows = (f"{x.file}:{x.line}: {x.outcome}. {x.reason}".strip() for x in repair.sites)
    makers = ", ".join(dict.fromkeys(each.by for each in fixed))
    evidence = (f"{', '.join(x.tests)}, before the fix:\n{x.output}" for x in fixed)
    parts = (
        Part("The provider's change", describe(advisory), advisory.sources),
        Part("Call sites", "\n".join(rows)),
        Part("Recipe or model", f"{makers}: {repair.usage}" if "model" in makers else makers),
        Part("Evidence", "\n".join(evidence)),
    )
    title = f"Fix {count(len(fixed), 'call')} for {advisory.id}"
    return Proposal(advisory.id, title, encode(repair.patch), receipt, parts)
