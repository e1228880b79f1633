"""Three made-up brands. Each has a brief, and the model-written answer to it."""

import json
from functools import cache
from pathlib import Path

import msgspec

from seatrial.site.content import Site
from seatrial.site.make import build
from seatrial.site.order import Order
from tests.fake_model import tool

FOLDER = Path(__file__).with_name("brands")
BRANDS = {"tracewell": "Tracewell", "fern": "Fern & Furrow", "kickflip": "Kickflip Club"}


def order(name):
    return Order.of(BRANDS[name], (FOLDER / f"{name}.txt").read_text(encoding="utf-8"))


def answer(name, changes=None):
    """With other values at these paths, such as `pricing.plans.0.price`."""
    data = json.loads((FOLDER / f"{name}.json").read_bytes())
    for path, value in (changes or {}).items():
        *parents, last = (int(key) if key.isdigit() else key for key in path.split("."))
        place = data
        for key in parents:
            place = place[key]
        place[last] = value
    return data


def reply(name, changes=None):
    return [tool("site", **answer(name, changes))]


def written(name, changes=None):
    return msgspec.convert(answer(name, changes), Site)


@cache
def made(name):
    return build(order(name), written(name))
