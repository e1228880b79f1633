import pytest
from playwright.sync_api import expect

from tests.browser import PHONE
from tests.server.accounts.signing import sign_in_browser
from tests.site.damage import damaged
from tests.site.samples import made, order

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("model")]
REACH = """async () => {
    const tried = async (act) => { try { return await act() } catch (error) { return error.name } }
    return [
        window.origin,
        await tried(() => document.cookie),
        await tried(() => localStorage.length),
        await tried(async () => (await fetch("/v1/tasks")).status),
    ]
}"""


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


def test_a_site_cannot_reach_the_dashboard(service, client, serve, browser, built):
    """Templates let no script in. This is for the day that one does."""
    extra = '<script>document.title = "ran"</script><img src="/v1/tasks" alt=""></main>'
    files = damaged(made("fern").files, "index.html", "</main>", extra)
    path = built(client, files)["deployed_url"].removeprefix(service.server.public_url)
    server = serve("--no-worker")
    with browser.new_context() as context:
        sign_in_browser(context, server.url, service, client.account)
        page = context.new_page()
        page.goto(f"{server.url}/tasks/new/site")
        assert page.evaluate(REACH) == [server.url, "", 0, 200]

        cookies = []
        page.on("requestfinished", lambda r: cookies.append((r.url, r.header_value("cookie"))))
        page.goto(server.url + path, wait_until="networkidle")
        assert page.title().startswith("Fern & Furrow")
        assert page.evaluate(REACH) == ["null", "SecurityError", "SecurityError", "TypeError"]
        assert not [cookie for url, cookie in cookies if "/v1/" in url and cookie]

        expect(page.get_by_role("heading", level=1)).to_have_css("font-weight", "400")
        page.get_by_label("Main").get_by_role("link", name="Pricing").click()
        expect(page).to_have_title("Pricing · Fern & Furrow")


def test_from_the_form_to_a_new_repository(
    service, client, connect, github, checkout, serve, page, axe
):
    github.host(checkout({"app.py": "x = 1"}), "dev/shop")
    server = serve()
    sign_in_browser(page.context, server.url, service, connect(client).account)
    page.goto(f"{server.url}/tasks/new/site")
    page.get_by_label("Brand").fill("Fern & Furrow")
    page.get_by_label("Brief").fill(order("fern").brief)
    axe(page)
    page.get_by_label("Manual").check()
    page.get_by_role("button", name="Make the site").click()
    with page.context.expect_page() as preview:
        page.get_by_role("button", name="Preview the site").click()
    expect(preview.value.get_by_role("heading", level=1)).to_contain_text("Whatever the field")
    page.get_by_role("button", name="Approve diff").click()
    url = page.get_by_role("link", name="Open the site").get_attribute("href")
    assert page.request.get(url).body() == made("fern").files["index.html"]

    for name, said in (("a b", "no repository of that name"), ("shop", "dev/shop is taken")):
        page.get_by_label("Repository name").fill(name)
        page.get_by_role("button", name="Ship to new GitHub repo").click()
        expect(page.get_by_text(said).first).to_be_visible()
        expect(page.get_by_label("Repository name")).to_have_value(name)
    axe(page, schemes=["light"])
    page.get_by_label("Repository name").fill("flowers")
    page.get_by_role("button", name="Ship to new GitHub repo").click()
    expect(page.get_by_role("link", name="dev/flowers")).to_be_visible()
    assert github.repositories["dev/flowers"].private

    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.get_by_role("button", name="Take down").click()
    page.get_by_role("dialog").get_by_role("button", name="Take down").click()
    expect(page.get_by_role("button", name="Put it back")).to_be_visible()
    assert page.request.get(url).status == 404
