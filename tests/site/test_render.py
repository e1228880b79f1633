import re
from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from seatrial.site import theme
from seatrial.site.colour import Colour, contrast
from seatrial.site.content import Motif, Typeface
from seatrial.site.honesty import reworded
from seatrial.site.make import build
from seatrial.site.order import Order
from seatrial.site.receipt import Placeholder, examine
from seatrial.site.render import PAGES, PATHS, render
from seatrial.site.validity import Page
from tests.site.samples import BRANDS, made, order, written

codes = st.binary(min_size=3, max_size=3).map(lambda rgb: f"#{rgb.hex()}")


@pytest.mark.parametrize("name", BRANDS)
def test_seven_pages_share_one_navigation(name):
    site = made(name)
    pages = {path: Page.parse(site.files[path]) for path in site.files if path.endswith(".html")}
    assert len(pages) == 7
    assert site.receipt.passed
    assert set(site.files) <= set(PATHS)
    for path, page in pages.items():
        links = [a for nav in page.root.iter("nav") for a in nav.iter("a")]
        assert {a.get("href") for a in links} >= set(pages)
        current = {a.get("href") for a in links if a.get("aria-current")}
        assert current == {path} - {"index.html"}
        assert (b"This is a draft" in site.files[path]) == (path in ("terms.html", "privacy.html"))


def test_nothing_is_loaded_from_elsewhere():
    for data in made("kickflip").files.values():
        assert set(re.findall(rb"//([\w.]+)", data)) <= {b"www.w3.org", b"tailwindcss.com"}
        assert b"url(" not in data


def test_text_stays_text():
    markup = """</title><script>alert("x")</script>{{ brand }} [<b a='"'>] &amp;"""
    site = reworded(written("fern", {"landing.emphasis": "<script>"}), lambda _: markup)
    files = render(Order.of(markup[:40], "A brief."), site)
    assert examine(files).checks[0].problems == ()
    for name in PAGES:
        root = Page.parse(files[f"{name}.html"]).root
        assert markup in "".join(root.find("body").itertext())
        assert not list(root.iter("script"))


@pytest.mark.parametrize(
    ("link", "href"),
    [
        ("javascript:alert(1)", "docs.html"),
        ("shop.example.com", "https://shop.example.com"),
        ("mailto:a@b.example", "mailto:a@b.example"),
    ],
)
def test_the_button_leads_to_the_web_or_to_email(link, href):
    site = build(Order.of("Kickflip", f"Go to {link}"), written("kickflip", {"action_link": link}))
    root = Page.parse(site.files["index.html"]).root
    assert root.find(".//main//a[@class='button']").get("href") == href


def test_with_no_link_the_button_writes_an_email_or_the_founder_is_told():
    blank = Placeholder("docs.html", "[link for the main button]")
    assert blank in made("kickflip").receipt.placeholders
    site = build(order("fern"), written("fern", {"action_link": ""}))
    assert b'href="mailto:post@fernandfurrow.example" class="button"' in site.files["index.html"]
    assert blank not in site.receipt.placeholders


def test_an_address_in_the_docs_is_a_link():
    text = {"docs.sections.0.paragraphs": ["<Write> to post@fernandfurrow.example."]}
    html = build(order("fern"), written("fern", text)).files["docs.html"]
    assert b'&lt;Write&gt; to <a class="link" href="mailto:post@fernandfurrow.example">' in html


def test_brackets_in_a_brand_are_no_placeholder():
    site = build(Order.of("Kickflip [R&D]", order("kickflip").brief), written("kickflip"))
    assert "[R&D]" not in {each.text for each in site.receipt.placeholders}
    assert b"Kickflip [R&amp;D]" in site.files["about.html"]


@pytest.mark.parametrize("motif", get_args(Motif))
def test_a_wordy_site_in_the_heaviest_look_is_under_the_weight(motif):
    look = {"look.motif": motif, "look.hero": "poster"}
    site = reworded(written("tracewell", look), lambda text: f"{text} {text}")
    assert examine(render(order("tracewell"), site)).passed


def test_every_typeface_is_its_own_and_ends_in_a_font_that_every_reader_has():
    stacks = set()
    for typeface in get_args(Typeface):
        files = render(order("fern"), written("fern", {"look.typeface": typeface}))
        stacks |= set(
            re.findall(rb"--display: (.*(?:serif|monospace));", files["assets/theme.css"])
        )
    assert len(stacks) == len(get_args(Typeface))


def test_contrast_agrees_with_wcag():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#ffffff", "#767676") == pytest.approx(4.54, abs=0.005)


@given(codes)
def test_a_colour_survives_the_round_trip(code):
    assert Colour.of(code).code == code


@given(codes, codes, st.sampled_from(["white", "tinted", "cream", "dark"]))
@example("#ffffff", "#ffffff", "white")
@example("#000000", "#000000", "dark")
@example("#777777", "#808080", "cream")
@example("#ffff00", "#00ff00", "tinted")
def test_any_two_colours_give_readable_text(brand, accent, paper):
    look = replace(written("fern").look, brand_colour=brand, accent_colour=accent, paper=paper)
    for tone in theme.tones(look).values():
        assert contrast(tone["on-button"], tone["button"]) >= 4.5
        for text in ("ink", "muted", "accent"):
            assert min(contrast(tone[text], tone[on]) for on in ("ground", "card")) >= 4.5
