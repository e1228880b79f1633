from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import delete, update

from seatrial.core.errors import UsageError
from seatrial.server.accounts.session_pages import local
from seatrial.server.accounts.sign_in import admin_link, admin_token
from seatrial.server.accounts.tables import Account, Login, Member, SignInLink, Token
from seatrial.server.database import now
from tests.server.accounts.signing import signed_in
from tests.server.accounts.steps import (
    add_team,
    inside,
    make_token,
    post,
    rows,
    said,
    stored,
    visitor,
)
from tests.server.harness import add_person, on_both, submitted


def expire(service, table):
    with service.db.write() as db:
        db.execute(update(table).values(expires_at=now() - timedelta(seconds=1)))


def test_the_link_survives_a_preview_and_then_works_once(app, service):
    link, first, second = admin_link(service), visitor(app), visitor(app)
    assert first.get(link).status_code == first.head(link).status_code == 200
    assert not inside(first)
    first.post("/sign-in", data={"link": f" {link}\r\n"})
    assert first.get("/admin/people").url.path == "/admin/people"
    assert "seatrial token link" in said(second.post("/sign-in", data={"link": link}))
    assert not inside(second)


def test_no_secret_is_stored(app, service):
    used, unused, client = admin_link(service), admin_link(service), visitor(app)
    client.post("/sign-in", data={"link": used})
    secrets = unused.partition("#")[2], client.cookies["seatrial_session"], make_token(client)
    assert b"laptop" in stored(service)
    assert not [each for each in secrets if each.encode() in stored(service)]


def test_links_and_sessions_expire(app, service, ada):
    link, client = admin_link(service), visitor(app)
    assert inside(ada)
    expire(service, SignInLink)
    expire(service, Login)
    assert client.post("/sign-in", data={"link": link}).status_code == 403
    assert not inside(client) and not inside(ada)


def test_a_link_sent_from_another_site_is_refused_and_kept(app, service):
    form, client = {"link": admin_link(service)}, visitor(app)
    client.post("/sign-in", data=form, headers={"Sec-Fetch-Site": "cross-site"})
    assert not inside(client)
    client.post("/sign-in", data=form, headers={"Sec-Fetch-Site": "same-origin"})
    assert inside(client)


@pytest.mark.slow
@on_both
def test_of_many_at_once_one_admin_is_made_and_one_link_is_used(app, service):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: admin_token(service, "ci", write=True), range(4)))
        form, client = {"link": admin_link(service)}, visitor(app)
        tries = pool.map(
            lambda _: client.post("/sign-in", data=form, follow_redirects=False), "abcd"
        )
        assert sorted(each.status_code for each in tries) == [303, 403, 403, 403]
    (admin,), (login,) = rows(service, Account), rows(service, Login)
    assert {each.person_id for each in rows(service, Token)} == {admin.id} == {login.person_id}


def test_a_default_plan_that_does_not_exist_is_named(service):
    service = replace(service, server=replace(service.server, default_plan="gold"))
    with pytest.raises(UsageError, match=r"gold(.|\n)*free"):
        admin_link(service)


@pytest.mark.parametrize(
    ("server_table", "name", "secure"),
    [
        ({}, "seatrial_session", set()),
        ({"public_url": "https://seatrial.test"}, "__Host-seatrial_session", {"Secure"}),
    ],
)
def test_the_cookie(app, service, name, secure):
    client = visitor(app)
    answer = client.post("/sign-in", data={"link": admin_link(service)}, follow_redirects=False)
    value, *flags = answer.headers["set-cookie"].split("; ")
    assert value.startswith(f"{name}=") and inside(client)
    assert set(flags) == {"HttpOnly", "Max-Age=604800", "Path=/", "SameSite=lax"} | secure


def test_signing_out_or_in_again_ends_the_session_on_the_server(app, service, ada, admin):
    copies = [visitor(app), visitor(app)]
    copies[0].cookies, copies[1].cookies = dict(ada.cookies), dict(admin.cookies)
    assert all(map(inside, copies))
    assert said(post(ada, "/sign-out")) == "You are signed out."
    admin.post("/sign-in", data={"link": admin_link(service)})
    assert not any(map(inside, copies))


def test_a_page_leads_to_sign_in_and_back_and_the_api_does_not(app, service):
    client = visitor(app)
    page = client.get("/admin/plans/edit?name=pro")
    assert page.url.path == "/sign-in"
    form = {"link": admin_link(service), "next": page.url.params["next"]}
    assert client.get("/v1/tasks").status_code == 401
    assert "The pro plan" in client.post("/sign-in", data=form).text
    form = {"link": admin_link(service), "next": "//elsewhere.test"}
    assert client.post("/sign-in", data=form, follow_redirects=False).headers["location"] == "/"


@pytest.mark.parametrize(
    "path",
    ["//a.test", "/\\a.test", "/\t/a.test", "/\n/a.test", "https://a.test", "a", "", " /a", "/a\n"],
)
def test_only_a_path_of_ours_is_gone_back_to(path):
    assert local(path) == "/"


def test_every_unsafe_route_needs_the_csrf_token(app, admin, ada):
    unsafe = {
        (method, route.path_format)
        for route in iter_route_contexts(app.routes)
        for method in (route.methods or set()) - {"GET", "HEAD"}
        if route.path_format not in ("/sign-in", "/github/webhook")
    }
    assert {("POST", "/v1/tasks"), ("POST", "/admin/plans/assign")} < unsafe
    for method, path in unsafe:
        path = path.format_map(defaultdict(uuid4))
        for form in ({}, {"csrf": ada.csrf}):
            answer = admin.request(method, path, data=form)
            assert "out of date" in answer.text and answer.status_code == 403, (method, path)


def test_the_csrf_token_may_come_in_a_header(ada):
    assert ada.post("/switch", data={"csrf": "é"}).status_code == 403
    assert ada.post("/switch", files={"csrf": b"a file"}).status_code == 403
    ada.headers["X-CSRF-Token"] = ada.csrf
    assert submitted(ada)


def test_a_wrong_token_does_not_fall_back_on_the_cookie(ada):
    assert ada.get("/v1/tasks", headers={"Authorization": "Bearer sr_wrong"}).status_code == 401


def test_a_token_is_shown_once_and_is_read_only_unless_asked(app, ada):
    reader, writer = make_token(ada, access="", name="<b>ci</b>"), make_token(ada)
    page = ada.get("/settings/tokens").text
    assert "&lt;b&gt;ci" in page and reader not in page and writer not in page
    task = submitted(visitor(app, writer))
    assert visitor(app, reader).get(f"/v1/tasks/{task}").status_code == 200
    assert visitor(app, reader).post(f"/v1/tasks/{task}/cancel").status_code == 403
    for name in (" ", "x" * 81):
        assert "needs a name" in said(post(ada, "/settings/tokens", name=name))


def test_only_its_owner_revokes_a_token(app, service, ada, admin):
    client = visitor(app, make_token(ada))
    (path,) = (
        f"/settings/tokens/{t.id}/revoke" for t in rows(service, Token) if t.name == "laptop"
    )
    assert post(admin, path).status_code == 404 and inside(client)
    assert said(post(ada, path)) == "laptop is revoked."
    assert not inside(client)


def test_even_an_admins_token_manages_no_credentials_or_people(client_for):
    client, anyone = client_for(admin=True), uuid4()
    paths = (
        *("/settings/tokens", f"/settings/tokens/{anyone}/revoke", "/switch"),
        *("/settings/model", "/settings/model/delete"),
        *("/settings/github/connect", "/settings/github/disconnect"),
        *("/admin/people/rules", f"/admin/people/{anyone}/role", "/admin/plans/assign"),
    )
    for path in paths:
        assert "A token cannot" in client.post(path).text, path
    assert "A token cannot" in client.get("/settings/github/callback").text


@on_both
def test_acting_for_a_team_ends_with_the_membership(app, service, ada):
    team, own = add_team(service, ada.account), visitor(app, make_token(ada))
    assert "You now act for acme." in post(ada, "/switch", account=str(team.id)).text
    token = visitor(app, make_token(ada))
    task = f"/v1/tasks/{submitted(token)}"
    assert (ada.get(task).status_code, own.get(task).status_code) == (200, 404)
    assert "For acme" in ada.get("/settings/tokens").text
    with service.db.write() as db:
        db.execute(delete(Member))
    assert ada.get(task).status_code == 404 and inside(ada) and inside(own)
    with service.db.write() as db:
        db.add(Member(person_id=ada.account.id, team_id=team.id))
    assert not inside(token)


def test_nobody_switches_to_anothers_account(app, service, ada):
    bob, _ = add_person(service, "bob")
    for account in (bob, add_team(service, bob)):
        assert post(ada, "/switch", account=str(account.id)).status_code == 404


def test_a_form_from_before_a_switch_is_refused(app, service, ada):
    client = signed_in(app, ada.account, add_team(service, ada.account))
    post(client, "/switch", account=str(ada.account.id))
    stale = client.post("/settings/tokens", data={"csrf": client.csrf, "name": "ci"})
    assert stale.status_code == 403
