"""The two model calls: one writes the site, and one mends it if it needs that."""

from dataclasses import replace
from importlib.resources import files

from seatrial.core import events
from seatrial.core.errors import SeatrialError
from seatrial.core.text import count
from seatrial.models.failures import Unusable
from seatrial.models.ledger import OutOfBudget
from seatrial.models.model import Model
from seatrial.site.content import Rewrites, Site
from seatrial.site.honesty import doubts, reworded, tidied
from seatrial.site.order import Order

MOST_CALLS = 2


def _prompt(name: str) -> str:
    return (files("seatrial.site") / "prompts" / f"{name}.md").read_text(encoding="utf-8")


async def write(order: Order, model: Model) -> Site:
    ledger = model.ledger
    ledger.budget = replace(ledger.budget, calls=min(ledger.budget.calls, MOST_CALLS))
    material = f"Brand: {order.brand or '(not given)'}\n\nBrief:\n{order.brief}"
    with events.stage("write", model.name) as stage:
        try:
            site = tidied(await model.ask(_prompt("write"), material, Site, "site"))
        except OutOfBudget as error:
            if ledger.usage.calls < MOST_CALLS:
                raise
            message = f"{model.name} gave no usable site in {count(MOST_CALLS, 'call')}."
            hint = "Use a more capable model, on a server that supports tool calls."
            raise Unusable(message, hint) from error
        site = await _mended(site, order, model, material)
        stage.output = str(ledger.usage)
    return site


async def _mended(site: Site, order: Order, model: Model, material: str) -> Site:
    """A sentence written again reads better than one with a blank, but either is honest."""
    if not (doubted := dict(enumerate(doubts(site, order), 1))):
        return site
    listing = (f"{n}. {text}\n   Not backed: {'; '.join(w)}" for n, (text, w) in doubted.items())
    prompt = "\n".join((material, "\nTexts:", *listing))
    try:
        answer = await model.ask(_prompt("rewrite"), prompt, Rewrites, "rewrites")
    except SeatrialError:
        events.emit("write", "note", f"{count(len(doubted), 'text')} could not be written again")
        return site
    new = {doubted[each.number][0]: each.text for each in answer.texts if each.number in doubted}
    return tidied(reworded(site, lambda text: new.get(text, text)))
