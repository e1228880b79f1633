import pytest
from playwright.sync_api import expect

from tests.server.accounts.signing import sign_in_browser


@pytest.mark.slow
def test_swagger_ui_submits_a_task_under_the_csp(service, client, serve, page):
    server = serve("--no-worker")
    sign_in_browser(page.context, server.url, service, client.account)
    page.goto(f"{server.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    dialog = page.locator(".modal-ux")
    dialog.get_by_role("textbox").fill(client.token)
    dialog.get_by_role("button", name="Apply credentials").click()
    dialog.get_by_role("button", name="Close", exact=True).last.click()
    operation = page.locator("#operations-Tasks-submit_task")
    operation.get_by_text("Submit Task").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text('"status": "queued"')
    assert len(client.get("/v1/tasks").json()["tasks"]) == 1
