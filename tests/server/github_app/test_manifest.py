import html
import json
import re
from pathlib import Path

import httpx2
import pytest

from seatrial.server.github_app.tables import App
from tests.server.accounts.signing import signed_in
from tests.server.github_app.fake_app import SECRET, example, pem
from tests.server.github_app.stage import deliver, on_both, post
from tests.server.harness import add_person

PAGE = "/admin/github-app"


@pytest.fixture
def admin(app, service):
    return signed_in(app, add_person(service, "root", admin=True)[0])


def attribute(page, pattern):
    return html.unescape(re.search(f'{pattern}="([^"]*)"', page.text)[1])


def created(admin):
    """Where GitHub sends the browser back to."""
    page = post(admin, f"{PAGE}/manifest", organization=" acme ")
    form = {"manifest": attribute(page, 'name="manifest" value')}
    action = "http" + html.unescape(re.search('action="http([^"]*)"', page.text)[1])
    assert "/organizations/acme/settings/apps/new?state=" in action
    return attribute(httpx2.post(action, data=form, trust_env=False), "<a href")


@on_both
def test_registering_seals_the_secrets_and_a_second_app_takes_the_firsts_place(admin, service):
    for _ in range(2):
        page = admin.get(back := created(admin))
        assert (
            "The App is registered" in page.text and "/apps/seatrial/installations/new" in page.text
        )
    assert admin.get(back).status_code == 400, "a code works once"
    assert deliver(admin, "ping", example("ping")).status_code == 202
    if service.db.is_sqlite:
        files = Path(service.db.url.database).parent.iterdir()
        stored = b"".join(each.read_bytes() for each in files)
        assert SECRET.encode() not in stored and pem().split("\n")[1].encode() not in stored


def test_the_app_is_private_and_its_page_alone_may_post_to_github(admin, github):
    page = post(admin, f"{PAGE}/manifest")
    manifest = json.loads(attribute(page, 'name="manifest" value'))
    assert manifest["public"] is False and len(manifest["name"]) <= 34
    writes = {name for name, level in manifest["default_permissions"].items() if level == "write"}
    assert writes == {"checks", "contents", "pull_requests"}
    assert f'action="{github.site}/settings/apps/new?state=' in page.text
    assert f"form-action 'self' {github.site};" in page.headers["content-security-policy"]
    assert github.site not in admin.get(PAGE).headers["content-security-policy"]


def test_only_the_admins_session_that_began_it_can_finish(admin, app, service, client_for, github):
    back = created(admin)
    others = signed_in(app, admin.account), signed_in(app, add_person(service)[0])
    for client in (*others, client_for("script", admin=True)):
        assert client.get(back).status_code == 403
    assert admin.get(back.partition("&")[0]).status_code == 403
    assert admin.get(back.replace("code=", "code=../")).status_code == 400
    assert post(admin, f"{PAGE}/manifest", organization="a/../b").status_code == 422
    with service.db.read() as db:
        assert not db.query(App).all() and not github.writes


@pytest.mark.parametrize("server_table", [{}])
def test_an_address_that_github_cannot_reach_is_refused_with_the_cure(admin):
    page = post(admin, f"{PAGE}/manifest")
    assert page.status_code == 409 and "public_url" in page.text
