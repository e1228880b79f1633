"""People at work in Chromium, against the real server and its worker."""

import re
import threading
from textwrap import dedent

import pytest
from playwright.sync_api import expect

from seatrial.server.tasks import lifecycle
from tests.browser import PHONE
from tests.helpers import EXAMPLES, git, write
from tests.server.accounts.signing import sign_in_browser
from tests.server.harness import add_person, eventually, holding
from tests.server.jobs.project import FILES, FIXED, REPORT, fixer
from tests.server.pages import samples
from tests.server.pages.world import opened

pytestmark = [pytest.mark.slow, pytest.mark.needs("bwrap", "chromium", "npm")]


@pytest.fixture(scope="module")
def world(tmp_path_factory, shared_cache):
    with opened(tmp_path_factory.mktemp("world"), shared_cache) as world:
        yield world


def verdict(page):
    return page.locator("#verdict")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def tab_to(page, target):
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    pytest.fail(f"The Tab key never reaches {target}")


def enter(page, role, name):
    tab_to(page, page.get_by_role(role, name=name, exact=True))
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_the_admins_link_leads_to_a_real_receipt_with_no_model(world, page, axe):
    printed = eventually(lambda: re.search(r"\S+/sign-in#\S+", world.server.log.read_text()))
    asked = len(world.model.requests)
    page.goto(printed[0])
    click(page, "Sign in as admin")
    page.get_by_role("button", name="Run the example").dblclick()
    expect(verdict(page)).to_have_text("Proven")
    expect(page.locator(".side.bad")).to_contain_text("500 != 400")
    before, after = (each.bounding_box() for each in page.locator(".side").all())
    assert before["y"] == after["y"] and before["x"] < after["x"]
    assert len(world.model.requests) == asked
    page.get_by_text("What ran").click()
    page.get_by_role("heading", name="Log").click()
    axe(page)
    page.get_by_role("link", name="Tasks").click()
    expect(page.locator(".tasks li")).to_have_count(1)


def test_a_fix_is_followed_approved_twice_and_rated_by_keyboard_alone(world, page, axe):
    hosted, release = world.host("maths"), threading.Event()
    world.model.script = [lambda request: release.wait(120) and fixer(request)]
    world.connect(world.enter(page))

    enter(page, "link", "New task")
    axe(page)
    tab_to(page, page.get_by_label("Repository"))
    page.keyboard.type(hosted.url)
    tab_to(page, page.get_by_label("Bug report"))
    page.keyboard.type(REPORT)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    enter(page, "button", "Fix it")
    expect(page.locator("#course li.started")).to_have_text("Plan")
    expect(page.locator("#entries")).to_contain_text("maths.py")
    axe(page)
    release.set()

    expect(verdict(page)).to_have_text("Plan needs approval")
    timer = page.get_by_role("timer")
    expect(timer).not_to_have_text(timer.inner_text())
    enter(page, "button", "Approve plan")
    expect(verdict(page)).to_have_text("Diff needs approval")
    expect(page.locator("ins").first).to_have_text("return number / 2")
    assert not hosted.pulls
    enter(page, "button", "Approve diff")
    expect(verdict(page)).to_have_text("Proven")
    (pull,) = hosted.pulls
    expect(page.get_by_role("link", name="Pull request")).to_have_attribute("href", pull.url)

    tab_to(page, page.get_by_label("1 star"))
    for key in ("ArrowRight", "ArrowRight", "Tab", "Space"):
        page.keyboard.press(key)
    enter(page, "button", "Save rating")
    expect(page.get_by_label("3 stars")).to_be_checked()
    enter(page, "link", "Memory")
    enter(page, "link", "acme/maths")
    expect(page.get_by_role("link", name="Halve exactly")).to_be_visible()
    axe(page)
    tab_to(page, page.get_by_role("button", name="Forget all"))
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing is remembered")).to_be_visible()


def test_a_preview_becomes_a_pull_request_on_a_phone_with_no_script(world, new_page):
    def reload_until(words):
        def shown():
            page.wait_for_timeout(500)
            return words in page.reload().text()

        eventually(shown)

    hosted, page = world.host("preview"), new_page(viewport=PHONE, java_script_enabled=False)
    person = world.enter(page)
    page.get_by_role("link", name="New task").click()
    page.get_by_label("Repository").fill(hosted.url)
    page.get_by_label("Bug report").fill(REPORT)
    click(page, "Fix it")
    reload_until("This is a preview")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    git(world.folder / "preview", "apply", "--check", download.value.path())

    world.connect(person)
    asked = len(world.model.requests)
    page.reload()
    click(page, "Approve & create PR")
    reload_until("Pull request #")
    assert (len(hosted.pulls), len(world.model.requests)) == (1, asked)
    click(page, "Delete task")
    page.get_by_role("dialog").get_by_role("button", name="Delete task").click()
    click(page, "Menu")
    page.get_by_role("link", name="Usage").click()
    expect(page.locator(".gauge").first).to_contain_text("1 with no limit")


def test_a_patch_that_deletes_a_test_is_rejected_and_the_list_says_so_by_itself(world, page):
    root = EXAMPLES / "signup"
    files = [*root.rglob("*.py"), root / "pyproject.toml"]
    hosted = world.host("signup", {x.relative_to(root): x.read_bytes() for x in files})
    world.enter(page)
    page.goto(f"{world.server.url}/tasks/new/prove")
    page.get_by_label("Repository").fill("acme/signup")
    page.get_by_label("Patch", exact=True).fill(
        (EXAMPLES / "patches/deletes-a-test.patch").read_text()
    )
    click(page, "Prove it")
    expect(page.get_by_role("alert")).to_be_focused()
    page.get_by_label("Repository").fill(hosted.url)
    click(page, "Prove it")
    page.get_by_role("link", name="Tasks").click()
    expect(page.locator(".tasks .badge")).to_have_text("Rejected")
    page.get_by_role("link", name="Prove a change").click()
    expect(page.locator(".finding")).to_contain_text("passed before the change and no longer runs")
    expect(page.locator(".good")).to_have_count(0)


def test_a_patch_file_for_crlf_sources_is_proven(world, page, tmp_path):
    def crlf(files):
        return {name: dedent(text).replace("\n", "\r\n").encode() for name, text in files.items()}

    hosted, root = world.host("windows", crlf(FILES)), world.folder / "windows"
    git(write(root, crlf(FIXED)), "add", ".")
    git(root, "diff", "--cached", f"--output={tmp_path / 'fix.patch'}")
    world.enter(page)
    page.goto(f"{world.server.url}/tasks/new/prove")
    page.get_by_label("Repository").fill(hosted.url)
    page.get_by_label("Patch file").set_input_files(tmp_path / "fix.patch")
    click(page, "Prove it")
    expect(verdict(page)).to_have_text("Proven")
    expect(page.locator("#adrift")).to_be_hidden()


@pytest.fixture
def seeded(world, page):
    """A client of the API, as the person that `page` is signed in as."""
    person, token = add_person(world.service, "seeded", admin=True)
    sign_in_browser(page.context, world.server.url, world.service, person)
    with world.server.client(token) as client:
        client.account = person
        yield client


def test_an_open_page_learns_that_its_approval_has_expired(world, page, seeded):
    path = samples.waiting(world.service, seeded, "plan")
    page.goto(world.server.url + path)
    expect(verdict(page)).to_have_text("Plan needs approval")
    with holding(world.service, path.rpartition("/")[2]) as (_, task):
        task.expires_at = task.created_at
    expect(verdict(page)).to_have_text("Cancelled")
    expect(page.locator("[aria-live]")).to_have_text("Cancelled")
    expect(page.locator(".ruling")).to_contain_text("Nobody approved it in time")


def test_open_pages_say_that_the_server_is_away_and_catch_up_after(world, browser, seeded):
    path = samples.waiting(world.service, seeded, "plan")
    with browser.new_context() as context:  # refused connections are console errors
        sign_in_browser(context, world.server.url, world.service, seeded.account)
        pages = task_page, list_page = context.new_page(), context.new_page()
        task_page.goto(world.server.url + path)
        list_page.goto(world.server.url)
        with world.stopped():
            for each in pages:
                expect(each.get_by_text("cannot be reached")).to_be_visible()
            with holding(world.service, path.rpartition("/")[2]) as (db, task):
                lifecycle.cancel(db, task, "Meanwhile.")
        expect(verdict(task_page)).to_have_text("Cancelled")
        expect(list_page.locator(".tasks .badge")).to_have_text("Cancelled")
        for each in pages:
            expect(each.get_by_text("cannot be reached")).to_be_hidden()


def test_code_beside_right_to_left_letters_keeps_its_order(world, page, seeded):
    line = "\u05d0 = 100 - 7"
    patch = f"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+{line}\n".encode()
    page.goto(world.server.url + samples.ended(world.service, seeded, diff=patch))
    lefts = page.locator("ins").evaluate("""line => {
        const [texts, range, lefts] = [document.createTreeWalker(line, 4), new Range(), []];
        for (let node; (node = texts.nextNode()); )
            for (let at = 0; at < node.length; at++) {
                range.setStart(node, at), range.setEnd(node, at + 1);
                lefts.push(range.getBoundingClientRect().left);
            }
        return lefts;
    }""")
    assert len(lefts) == len(line) and lefts == sorted(lefts)


def test_every_page_passes_axe_and_fits_a_phone(world, page, axe, seeded):
    def check(path):
        assert page.goto(world.server.url + path).ok
        axe(page)
        wide = page.viewport_size
        page.set_viewport_size({"width": 320, "height": 640})
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        page.set_viewport_size(wide)

    service, long = world.service, "long_" * 60
    check("/")
    drift = {"request": {"task_type": "drift"}, "result": samples.sites(long)}
    rejected = {"outcome": "rejected", "receipt": samples.receipt("rejected", long)}
    undecided = {"outcome": "needs-decision", "receipt": samples.receipt("needs-decision")}
    waiting = samples.waiting(service, seeded, "diff", diff=samples.PATCH)
    with holding(service, waiting.rpartition("/")[2]) as (db, task):
        lifecycle.log(db, task, "review", "failed", long)
    paths = [
        waiting,
        samples.ended(service, seeded, outcome="partly-fixed", **drift),
        samples.ended(service, seeded, "failed", long, {"prompt": long}, **rejected),
        samples.ended(service, seeded, "failed", **undecided),
    ]
    hook = {"url": f"{world.model.url}/{long}", "events": ["pr.merged"]}
    paths += [f"/settings/webhooks/{seeded.post('/v1/webhooks', json=hook).json()['id']}"]
    paths += [each.get_attribute("href") for each in page.locator("#navigation a").all()]
    for path in (*paths, "/tasks/new/prove", "/usage/training"):
        check(path)
    page.set_viewport_size(PHONE)
    click(page, "Menu")
    axe(page)
