from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from seatrial.server.github_app.tables import App
from tests.browser import PHONE
from tests.server.accounts.signing import sign_in_browser
from tests.server.github_app.stage import GRAPH, scanned
from tests.server.harness import add_person


@pytest.mark.slow
def test_an_admin_registers_the_app_joins_its_team_and_ticks_a_fix(stage, serve, page, axe):
    with stage.service.db.write() as db:
        db.execute(delete(App))
    url, admin = serve("--no-worker").url, add_person(stage.service, "root", admin=True)[0]
    sign_in_browser(page.context, url, stage.service, admin)

    def press(name, role="button"):
        page.get_by_role(role, name=name).filter(visible=True).last.click()

    page.goto(f"{url}/repositories")
    press("Set it up", "link")
    page.get_by_label("Organization").fill("acme")
    press("Register the App")
    press("Continue to GitHub")
    press("Create GitHub App", "link")
    expect(page.get_by_text("The App is registered")).to_be_visible()

    with ThreadPoolExecutor() as elsewhere:  # Playwright holds this thread's event loop
        elsewhere.submit(scanned, stage).result()
    page.reload()
    axe(page)
    press("Join the team")
    press("Join the team")
    press("Switch to acme")
    page.get_by_label(GRAPH).first.check()
    press("Open pull requests")
    expect(page.get_by_text("1 task started")).to_be_visible()
    assert stage.tasks("drift")[-1].options == {"advisories": [GRAPH]}
    axe(page)
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
