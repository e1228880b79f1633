"""The real commands and a real browser, with its rules on cookies and its CSP."""

import re

import pytest
from playwright.sync_api import expect

from seatrial.server.accounts.tables import Account
from tests.browser import DESKTOP, PHONE
from tests.helpers import seatrial
from tests.server.accounts.providers import MODEL_KEY
from tests.server.accounts.steps import add_team, rows
from tests.server.harness import serving

pytestmark = pytest.mark.slow


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def confirm(page, name):
    press(page, name)
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


def notice(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


@pytest.fixture
def look(axe):
    """Holds a page to axe, and to the width of a phone."""

    def check(page):
        axe(page)
        page.set_viewport_size(PHONE)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
        page.set_viewport_size(DESKTOP)

    return check


def test_the_token_command_works_before_and_while_serving(tmp_path):
    before = seatrial(tmp_path, "token", "create")
    assert re.fullmatch(r"sr_[\w-]{43}\n", before.stdout) and not before.stderr
    with serving(tmp_path, "--no-worker") as server:
        during = seatrial(tmp_path, "token", "create", "--read-only", "--name", "Reports")
        writer, reader = (server.client(each.stdout.strip()) for each in (before, during))
        request = {"repo_url": "https://git.test/acme/shop", "prompt": "It crashes"}
        task = writer.post("/v1/tasks", json=request).json()["id"]
        assert reader.get(f"/v1/tasks/{task}").status_code == 200
        assert reader.post("/v1/tasks", json=request).status_code == 403

        link = seatrial(tmp_path, "token", "link", "--port", server.url.rpartition(":")[2]).stdout
        assert link.startswith(f"{server.url}/sign-in#")
        del reader.headers["Authorization"]
        reader.post("/sign-in", data={"link": link})
        assert "Reports" in reader.get("/settings/tokens").text


@pytest.mark.needs("chromium", "npm")
def test_from_the_admins_link_to_a_persons_removal(
    service, serve, new_page, look, provider, github, models
):
    server, admin, ada = serve("--no-worker"), new_page(), new_page()
    link = re.search(r"http\S+#(\S+)", server.log.read_text())
    ada.goto(link[0])  # as a link preview that runs scripts would
    admin.goto(link[0])
    expect(admin.get_by_role("button", name="Sign in as admin")).to_be_focused()
    look(admin)
    admin.keyboard.press("Enter")
    go(admin, "People")
    admin.get_by_label("Allow by").select_option("domain")
    admin.get_by_label("Address, domain or group").fill("example.com")
    press(admin, "Allow")
    notice(admin, "example.com is allowed")

    provider.claims = {"sub": "1", "email": "ada@other.test", "email_verified": True}
    ada.goto(f"{server.url}/settings/tokens")
    ada.get_by_role("link", name="single sign-on").click()
    expect(ada.get_by_role("alert")).to_contain_text("ada@other.test has no access")
    look(ada)
    provider.claims |= {"email": "ada@example.com", "name": "Ada Lovelace"}
    ada.get_by_role("link", name="single sign-on").click()
    ada.get_by_label("Name", exact=True).fill("Laptop")
    press(ada, "Create token")
    token = server.client(ada.locator(".secret code").inner_text())
    assert token.get("/v1/tasks").status_code == 200
    look(ada)

    go(ada, "Model key")
    ada.get_by_label("Model", exact=True).fill("large")
    ada.get_by_label("Base URL").fill(f"{models.url}/anthropic")
    ada.get_by_label("API key").fill("mistyped")
    press(ada, "Test key and save")
    expect(ada.get_by_role("alert")).to_contain_text("refused the key")
    ada.get_by_label("API key").fill(MODEL_KEY)
    press(ada, "Test key and save")
    notice(ada, "accepted the key")
    look(ada)

    go(ada, "GitHub")
    look(ada)
    press(ada, "Connect GitHub")
    notice(ada, "Connected as octo")
    look(ada)

    add_team(service, next(each for each in rows(service, Account) if each.subject == "1"))
    ada.get_by_role("link", name="Personal account").click()
    look(ada)
    press(ada, "Switch")
    notice(ada, "You now act for acme")

    go(admin, "Plans")
    admin.get_by_role("link", name="New plan").click()
    admin.get_by_label("Name", exact=True).fill("trial")
    admin.get_by_label("Tasks a month").fill("7")
    look(admin)
    press(admin, "Save plan")
    admin.get_by_label("Account", exact=True).select_option("ada@example.com, now on default")
    admin.get_by_label("Plan", exact=True).select_option("trial")
    press(admin, "Assign")
    notice(admin, "Ada Lovelace is on the trial plan")
    assert token.get("/v1/tasks/limits").json()["plan"] == "trial"
    look(admin)

    go(admin, "People")
    look(admin)
    confirm(admin, "Remove")
    notice(admin, "Ada Lovelace is removed")
    assert token.get("/v1/tasks").status_code == 401
    ada.reload()
    expect(ada).to_have_url(f"{server.url}/sign-in")
    press(admin, "Sign out")
    notice(admin, "You are signed out")

    log = server.log.read_text()
    assert log.count(link[1]) == 1 and "canary" not in log and "code=" not in log
