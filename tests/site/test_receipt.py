import re

import pytest

from seatrial.site.receipt import examine
from tests.site.damage import INVALID, damaged
from tests.site.samples import made

THEME = "assets/theme.css"


def failures(files):
    receipt = examine(files)
    failed = {check.name: " ".join(check.problems) for check in receipt.checks if not check.passed}
    assert receipt.passed == (not failed)
    return failed


@pytest.mark.parametrize(("old", "new", "said"), INVALID.values(), ids=INVALID)
def test_invalid_html_fails(old, new, said):
    assert said in failures(damaged(made("fern").files, "about.html", old, new))["html"]


@pytest.mark.parametrize(
    "href", ["blog.html", "terms.html#part-9", "#top-", "/docs.html", "../docs.html", "data:,x"]
)
def test_a_broken_link_fails(href):
    files = damaged(made("fern").files, "docs.html", '"#part-1"', f'"{href}"')
    assert failures(files) == {"links": f"docs.html: {href} leads nowhere"}


def test_a_missing_stylesheet_is_a_broken_link():
    files = {path: data for path, data in made("fern").files.items() if path != "assets/site.css"}
    assert failures(files)["links"].count("assets/site.css leads nowhere") == 7


def test_pale_text_fails():
    files = made("kickflip").files
    muted = re.search("--muted: #.{6}", files[THEME].decode())[0]
    failed = failures(damaged(files, THEME, muted, "--muted: #777777"))
    assert "in tone-page, muted on ground is 4.48:1" in failed["contrast"]


def test_a_page_is_weighed_with_its_styles():
    files = made("fern").files
    failed = failures(files | {"assets/site.css": bytes(95_000)})
    assert list(failed) == ["weight"]
    assert failed["weight"].count(" kB") == 7
