"""From an order to a site's files and its receipt."""

import asyncio
from dataclasses import dataclass

from seatrial.core import events
from seatrial.core.text import count
from seatrial.models.model import Model
from seatrial.site.content import Site
from seatrial.site.honesty import branded, honest
from seatrial.site.order import Order
from seatrial.site.receipt import SiteReceipt, examine
from seatrial.site.render import PAGES, Files, render
from seatrial.site.writer import write


@dataclass(frozen=True)
class Made:
    order: Order
    files: Files
    receipt: SiteReceipt


async def make(order: Order, model: Model) -> Made:
    return await asyncio.to_thread(build, order, await write(order, model))


def build(order: Order, written: Site) -> Made:
    with events.stage("render") as stage:
        order = branded(order, written)
        site, removed = honest(written, order)
        files = render(order, site)
        stage.output = count(len(PAGES), "page")
    with events.stage("validate") as stage:
        receipt = examine(files, removed)
        stage.failed = not receipt.passed
        stage.output = ", ".join(c.name for c in receipt.checks if c.passed == receipt.passed)
    return Made(order, files, receipt)
