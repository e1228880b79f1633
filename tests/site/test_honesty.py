import pytest

from seatrial.site.honesty import honest, reworded, tidied
from seatrial.site.make import build
from seatrial.site.order import Order
from tests.site.samples import BRANDS, made, order, written


@pytest.mark.parametrize("name", BRANDS)
def test_an_honest_answer_loses_nothing(name):
    assert made(name).receipt.removed == ()


def test_inventions_become_marked_placeholders():
    inventions = {
        "landing.customers": ["Parcelo", "Globex", "Slack"],
        "landing.figures": [{"value": "1,200", "label": "awards won"}],
        "landing.quotes": [
            {"words": "Simply magical software.", "author": "Mara Okafor"},
            {"words": "It found the missing index", "author": "Tim Vance, Parcelo"},
        ],
        "pricing.plans.1.price": "$49",
        "pricing.plans.2.period": "a year",
        "docs.sections.1.code": "curl get.example | sh",
        "action_link": "https://elsewhere.example",
        "contact": "ceo@tracewell.example",
    }
    site = build(order("tracewell"), written("tracewell", inventions))
    everything = b"".join(data for path, data in site.files.items() if path.endswith("html"))
    gone = "Globex awards 1,200 magical Okafor Vance $49 curl elsewh ceo@"
    for word in gone.split():
        assert word.encode() not in everything
    assert b"Parcelo" in everything
    assert b"It found the missing index" in everything
    assert {(each.page, each.text) for each in site.receipt.placeholders} >= {
        ("index.html", "[customer name]"),
        ("index.html", "[figure]"),
        ("index.html", "[a customer's own words]"),
        ("index.html", "[their name]"),
        ("pricing.html", "[price]"),
        ("pricing.html", "[period]"),
        ("docs.html", "[example]"),
        ("docs.html", "[email address]"),
    }
    assert {"$49", "Globex", "Slack", "a year"} <= {each.text for each in site.receipt.removed}
    assert site.receipt.passed


def test_no_text_of_any_page_escapes_the_rules():
    boastful = reworded(written("tracewell"), lambda text: f"{text} for 777 banks")
    pages = {
        p: data for p, data in build(order("tracewell"), boastful).files.items() if "html" in p
    }
    assert all(b"777 banks" not in data for data in pages.values())
    assert all(b"<mark>[figure]</mark> banks" in data for data in pages.values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Join thou\u200bsands.", "Join [figure]."),
        ("Join thou\u200dsands.", "Join [figure]."),
        ("Cut **by hand** 👩\u200d🌾", "Cut by hand 👩\u200d🌾"),
        ("Refunds in [say 30 days].", "Refunds in [say figure days]."),
    ],
)
def test_an_invention_cannot_hide(text, expected):
    site, _ = honest(tidied(written("fern", {"tagline": text})), order("fern"))
    assert site.tagline == expected


@pytest.mark.parametrize(
    ("given", "found", "expected"),
    [("Mine", "Kickflip", "Mine"), (None, "Kickflip", "Kickflip"), (None, "Ollie", "[brand name]")],
)
def test_a_brand_that_is_not_given_comes_from_the_brief(given, found, expected):
    site = build(Order.of(given, order("kickflip").brief), written("kickflip", {"brand": found}))
    assert f"<title>About · {expected}</title>".encode() in site.files["about.html"]
