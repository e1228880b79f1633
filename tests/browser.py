"""Chromium and axe, as fixtures. A conftest.py imports those that its tests need.

Playwright holds the thread's event loop while `browser` lives, so a module that uses it can have
no async test, and cannot call asyncio.run.
"""

import shutil
import subprocess

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def new_page(browser):
    """Opens a page with cookies of its own, given the options of Playwright's `new_context`.

    A console error, which a breach of the CSP is too, fails the test.
    """
    contexts, errors = [], []

    def make(**options):
        contexts.append(context := browser.new_context(**{"viewport": DESKTOP} | options))
        documents = set()

        def requested(request):
            if request.is_navigation_request():
                documents.add(request.url)

        def logged(message):
            # A refused form is a page with a 4xx status, which Chromium logs as an error.
            refused = "status of 4" in message.text and message.location["url"] in documents
            if message.type == "error" and not refused:
                errors.append(f"{message.text} ({message.location['url']})")

        context.set_default_timeout(60_000)
        context.on("request", requested)
        context.on("console", logged)
        context.on("weberror", lambda error: errors.append(str(error.error)))
        return context.new_page()

    yield make
    heard = list(errors)
    for context in contexts:
        context.close()
    assert not heard, "\n".join(heard)


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(scope="session")
def axe(tmp_path_factory):
    """Asserts that a page has no serious violation, in each of these colour schemes."""
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    folder = tmp_path_factory.mktemp("axe")
    install = ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, "axe-core@4"]
    subprocess.run(install, check=True, capture_output=True, timeout=300)
    source = (folder / "node_modules/axe-core/axe.min.js").read_text()

    def check(page, schemes=("light", "dark")):
        page.evaluate(source)
        for scheme in schemes:
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate("axe.run({preload: false, resultTypes: ['violations']})")
            serious = [
                f"{rule['id']}: {node['html']}: {node['failureSummary']}"
                for rule in found["violations"]
                if rule["impact"] in ("serious", "critical")
                for node in rule["nodes"]
            ]
            assert not serious, f"{page.url} in {scheme}:\n" + "\n".join(serious)
        page.emulate_media(color_scheme="null")

    return check
