"""The site, as others' tools see it: Tailwind, the Nu Html Checker, Chromium and axe."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from seatrial.site.honesty import reworded
from seatrial.site.receipt import examine
from seatrial.site.render import PAGES, TEMPLATES, render
from tests.browser import DESKTOP, PHONE
from tests.helpers import write
from tests.site.damage import INVALID, damaged
from tests.site.samples import BRANDS, made, order, written

pytestmark = [pytest.mark.slow, pytest.mark.needs("npm")]
INSTALL = "npm", "install", "--ignore-scripts", "--no-audit", "--prefer-offline"
OTHER_LOOKS = {
    "hills": {"look.motif": "hills", "look.paper": "tinted", "look.finish": "crisp"},
    "orbits": {"look.motif": "orbits", "look.hero": "poster", "look.brand_colour": "#777777"},
}
AUDITED = {"tracewell": PAGES, "fern": ("index", "pricing", "terms"), "kickflip": ("index", "docs")}


def run(folder, *argv):
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    files = {name: made(name).files for name in BRANDS}
    for name, look in OTHER_LOOKS.items():
        files[name] = render(order("tracewell"), written("tracewell", look))
    return {name: write(tmp_path_factory.mktemp(name), each) for name, each in files.items()}


def test_the_shipped_css_equals_a_rebuild(tmp_path):
    run(tmp_path, "sh", Path(__file__).parents[2] / "scripts/site-assets.sh", "site.css")
    shipped = (TEMPLATES / "assets/site.css").read_bytes()
    assert shipped == (tmp_path / "site.css").read_bytes(), "Run scripts/site-assets.sh."


def test_an_exported_site_rebuilds_with_a_new_class(tmp_path):
    files = damaged(made("fern").files, "about.html", "<main ", '<main class="mt-96" ')
    run(write(tmp_path, files), *INSTALL)
    run(tmp_path, "npm", "run", "build")
    css = (tmp_path / "assets/site.css").read_text().replace("\\", "")
    pages = "".join(files[f"{name}.html"].decode() for name in PAGES)
    used = {name for names in re.findall('class="(.*?)"', pages) for name in names.split()}
    assert "mt-96" in used
    assert [name for name in used if f".{name}" not in css and "tone-" not in name] == []


@pytest.mark.needs("java")
def test_the_nu_checker_agrees_with_the_receipt(sites, tmp_path):
    run(tmp_path, *INSTALL, "--prefix", tmp_path, "vnu-jar@26")
    pages = {folder / f"{name}.html": True for folder in sites.values() for name in PAGES}
    for number, (old, new, _) in enumerate(INVALID.values()):
        files = damaged(made("fern").files, "about.html", old, new)
        (path := tmp_path / f"{number}.html").write_bytes(files["about.html"])
        pages[path] = examine(files).checks[0].passed
    jar = "java", "-Xss8m", "-jar", "node_modules/vnu-jar/build/dist/vnu.jar"
    flags = "--errors-only", "--format", "json", "--stdout", "--exit-zero-always"
    messages = json.loads(run(tmp_path, *jar, *flags, *pages))["messages"]
    refused = {Path(each["url"].removeprefix("file:")) for each in messages}
    assert refused == {path for path, valid in pages.items() if not valid}, messages
    assert len(refused) == len(INVALID)


@pytest.mark.parametrize("name", [*BRANDS, *OTHER_LOOKS])
def test_axe_finds_nothing_serious_and_no_page_overflows(sites, new_page, axe, name):
    page = new_page()
    for path in AUDITED.get(name, ("index",)):
        page.goto((sites[name] / f"{path}.html").as_uri())
        for size in (DESKTOP, PHONE):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
            if size is DESKTOP or path == "index":
                axe(page, schemes=["light"])


def test_long_words_do_not_widen_a_phone(new_page, tmp_path):
    site = reworded(written("tracewell"), lambda text: f"{text} {'m' * 40}")
    write(tmp_path, render(order("tracewell"), site))
    page = new_page(viewport=PHONE)
    for path in PAGES:
        page.goto((tmp_path / f"{path}.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path


def test_the_menu_works_on_a_phone_without_javascript(sites, new_page):
    page = new_page(viewport=PHONE, java_script_enabled=False)
    page.goto((sites["kickflip"] / "index.html").as_uri())
    pricing = page.get_by_label("Main").get_by_role("link", name="Pricing")
    assert pricing.count() == 0
    page.get_by_text("Menu").click()
    pricing.click()
    assert page.title() == "Pricing · Kickflip Club"
