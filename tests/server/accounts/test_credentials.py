import re
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from anyio.to_thread import current_default_thread_limiter
from fastapi.routing import iter_route_contexts
from sqlalchemy import delete, update

import seatrial
from seatrial.core.errors import CannotRun
from seatrial.github.client import Unavailable
from seatrial.server.accounts import model_keys, people
from seatrial.server.accounts.tables import GitHubLink, Member, ModelKey, RetiredToken
from seatrial.server.accounts.unseal import github_token, own_model, revoke_retired
from seatrial.server.database import now
from seatrial.server.errors import Refusal
from seatrial.server.slow_routes import AT_ONCE
from seatrial.server.vault import Vault
from tests.fake_github import Fault
from tests.server.accounts.providers import MODEL_KEY
from tests.server.accounts.signing import signed_in
from tests.server.accounts.steps import (
    add_team,
    connect,
    consent,
    post,
    rows,
    said,
    save_key,
    start_github,
    stored,
)
from tests.server.harness import eventually, on_both, submitted


def change(service, table, **values):
    with service.db.write() as db:
        db.execute(update(table).values(**values))


def with_settings(app, **settings):
    service = app.state.service
    app.state.service = replace(service, server=replace(service.server, **settings))


@pytest.mark.parametrize(
    ("kind", "typed", "kept", "asked"),
    [
        ("anthropic", "/anthropic/v1/", "/anthropic", "/anthropic/v1/models?limit=1000"),
        ("openai", "/v1/", "/v1", "/v1/models"),
        ("openai-chat", "/v1", "/v1", "/v1/models"),
    ],
)
def test_a_key_is_tried_and_then_kept(service, ada, models, kind, typed, kept, asked):
    form = {"provider": kind, "base_url": models.url + typed, "key": f" {MODEL_KEY}\r\n"}
    assert said(save_key(ada, models, **form)) == "Saved. 127.0.0.1 accepted the key."
    assert models.requests[0] == f"GET {asked}"
    expected = model_keys.OwnModel(f"{kind}:large", models.url + kept, MODEL_KEY)
    assert own_model(service, ada.account.id) == expected
    post(ada, "/settings/model/delete")
    assert own_model(service, ada.account.id) is None


def test_with_no_base_url_the_providers_own_is_kept(service):
    def base_url(provider):
        return model_keys.parse(service, provider, "large", " ", MODEL_KEY).base_url

    assert base_url("anthropic") == "https://api.anthropic.com"
    assert base_url("openai") == "https://api.openai.com/v1"
    with pytest.raises(Refusal, match="needs a base URL"):
        base_url("openai-chat")


def test_a_failed_test_keeps_the_old_key_and_echoes_nothing(service, ada, models, monkeypatch):
    save_key(ada, models)
    monkeypatch.setattr(model_keys, "LONGEST_LIST_MB", 0.001)
    answers = {
        "HTTP 401": None,
        "HTTP 500": (500, b"Its own words", {}),
        "HTTP 302": (302, b"Its own words", {"Location": f"{models.url}/moved"}),
        "HTTP 200": (200, b"<html>Its own words</html>", {}),
        "no list": (200, {"data": [{"id": "Its own words"}] * 100}, {}),
    }
    for reason, models.instead in answers.items():
        page = save_key(ada, models, key="another-made-up-key", model="typed-name")
        assert page.status_code == 422 and reason in said(page) and "typed-name" in page.text
        assert "own words" not in page.text and "another-made-up-key" not in page.text
    assert set(models.requests) == {"GET /v1/models"}
    assert own_model(service, ada.account.id).key == MODEL_KEY


def test_a_provider_that_never_answers_is_given_up(ada, models, monkeypatch):
    monkeypatch.setattr(model_keys, "WAIT_SECONDS", 0.1)
    over = threading.Event()
    models.server.handle_error = lambda *_: None  # its late answer finds nobody there
    models.instead = lambda: over.wait(60) and (200, b"", {})
    assert "did not answer" in said(save_key(ada, models))
    over.set()


def test_what_the_test_could_not_show_is_said(ada, models):
    assert "does not list lrage" in said(save_key(ada, models, model="lrage"))
    models.instead = 200, [{"id": "large"}], {}
    assert "for any key" in said(save_key(ada, models, provider="openai-chat"))


def test_bad_input_and_private_addresses_reach_no_provider(app, service, ada, models):
    wrong = [
        {"provider": "other"},
        {"model": " "},
        {"key": "two\nlines"},
        {"key": "clé"},
        {"base_url": f"{models.url}/v1/chat?"},
        {"base_url": f"{models.url}/v1/chat#"},
        {"base_url": models.url.replace("//", "//name:word@")},
    ]
    for fields in wrong:
        assert save_key(ada, models, **fields).status_code == 422, fields
    with_settings(app, allow_private=())
    assert "own network" in said(save_key(ada, models))
    assert not models.requests and not rows(service, ModelKey)


def test_a_key_opens_only_for_its_account_and_its_address(app, service, ada, models):
    team = add_team(service, ada.account)
    save_key(signed_in(app, ada.account, team), models)
    assert own_model(service, ada.account.id) is None
    assert own_model(service, team.id).key == MODEL_KEY
    change(service, ModelKey, base_url=f"{models.url}/elsewhere")
    with pytest.raises(CannotRun, match="cannot be decrypted"):
        own_model(service, team.id)


@on_both
def test_github_is_connected_and_disconnected(service, ada, github):
    assert said(connect(ada)) == "Connected as octo."
    assert github.codes.asked["scope"] == "repo read:user"
    assert rows(service, GitHubLink)[0].user_id == 5_000_000_000
    assert github.tokens[github_token(service, ada.account.id)] == "octo"
    add_team(service, ada.account)
    post(ada, "/settings/github/disconnect")
    assert github_token(service, ada.account.id) is None and not rows(service, Member)


@on_both
def test_a_token_that_is_given_up_is_revoked_at_github(service, ada, github):
    others = set(github.tokens)
    connect(ada)
    connect(ada)
    revoke_retired(service)
    assert github.tokens.keys() - others == {github_token(service, ada.account.id)}
    post(ada, "/settings/github/disconnect")
    connect(ada)
    people.remove(service, ada.account.id)
    github.faults.append(Fault("applications", 502))
    revoke_retired(service)
    assert len(github.tokens.keys() - others) == 1
    revoke_retired(service)
    assert github.tokens.keys() == others and not rows(service, RetiredToken)


def test_a_teams_model_key_ends_when_its_giver_leaves(app, service, ada, models):
    team = add_team(service, ada.account)
    save_key(signed_in(app, ada.account, team), models)
    assert own_model(service, team.id)
    people.remove(service, ada.account.id)
    assert own_model(service, team.id) is None


def test_providers_that_hang_leave_threads_for_other_requests(ada, models, monkeypatch):
    monkeypatch.setattr(model_keys, "WAIT_SECONDS", 600)
    answering = threading.Event()
    models.instead = lambda: answering.wait() and (401, b"", {})
    form = {"provider": "openai", "model": "large", "base_url": models.url, "key": MODEL_KEY}
    with ada, ThreadPoolExecutor(20) as pool:
        ada.portal.call(lambda: setattr(current_default_thread_limiter(), "total_tokens", 6))
        try:
            for _ in range(AT_ONCE + 2):
                pool.submit(ada.post, "/settings/model", data=form | {"csrf": ada.csrf})
            eventually(lambda: len(models.requests) >= AT_ONCE)
            assert pool.submit(ada.get, "/v1/tasks").result(60).status_code == 200
        finally:
            answering.set()


def test_connecting_another_github_user_ends_the_teams_of_the_first(service, ada, github):
    connect(ada)
    add_team(service, ada.account)
    github.person["login"] = "renamed"
    assert said(connect(ada)) == "Connected as renamed." and rows(service, Member)
    github.person["id"] = 7
    connect(ada)
    assert not rows(service, Member)


def test_fewer_scopes_than_were_asked_for(service, ada, github):
    github.scope = "read:user"
    assert "grant the repo scope" in said(connect(ada))
    assert not rows(service, GitHubLink)
    github.scope = "public_repo"
    assert "public repositories only" in connect(ada).text


def test_a_trip_to_github_belongs_to_one_person_in_one_browser(service, ada, admin):
    back = consent(start_github(ada))
    assert "did not begin in this browser" in said(admin.get(back))
    admin.cookies["seatrial_github"] = ada.cookies["seatrial_github"]
    assert "did not begin in this browser" in said(admin.get(back))
    assert not rows(service, GitHubLink)


def test_each_failure_of_github_is_named(app, service, ada, github):
    back = consent(start_github(ada))
    github.codes.open.clear()
    assert "bad_verification_code" in said(ada.get(back))
    for match in ("access_token", "/user"):
        github.faults.append(Fault(match, 502))
        assert "GitHub gave no usable answer" in said(connect(ada))
    github.codes.error = "access_denied"
    assert "access_denied" in said(connect(ada))
    assert not rows(service, GitHubLink)
    with_settings(app, github=replace(service.server.github, client_id=""))
    assert "cannot connect GitHub yet" in ada.get("/settings/github").text
    assert post(ada, "/settings/github/connect").status_code == 409


@pytest.fixture
def expired(service, ada, github):
    """Asks for the token of a connection whose first one is about to expire."""
    github.expires_in = 8 * 3600
    connect(ada)
    change(service, GitHubLink, expires_at=now() + timedelta(minutes=1))
    return lambda *_: github_token(service, ada.account.id)


@pytest.mark.slow
@on_both
def test_workers_that_find_a_token_expired_refresh_it_once(service, github, expired):
    before = set(github.tokens)
    with ThreadPoolExecutor(4) as pool:
        (token,) = set(pool.map(expired, range(4)))
    assert token in github.tokens.keys() - before
    assert github.requests.count("POST /login/oauth/access_token") == 2
    change(service, GitHubLink, expires_at=now(), refreshing_until=now())  # a worker died
    assert expired() in github.tokens.keys() - {token}


def test_a_refresh_that_fails_says_what_to_do(service, github, expired):
    github.faults.append(Fault("access_token", 502))
    with pytest.raises(Unavailable, match="Try again later"):
        expired()
    assert not rows(service, GitHubLink)[0].refreshing_until
    github.refresh_tokens.clear()
    with pytest.raises(CannotRun, match=r"bad_refresh_token.*\nConnect it again"):
        expired()


def test_a_refresh_does_not_undo_a_disconnection(service, github, expired):
    def disconnect(_):
        with service.db.write() as db:
            db.execute(delete(GitHubLink))

    github.before_request = disconnect
    assert expired() is None and not rows(service, GitHubLink)


def test_no_request_unseals_or_returns_a_credential(
    app, service, admin, models, github, monkeypatch
):
    opened = []
    monkeypatch.setattr(Vault, "unseal", lambda _, sealed, label: opened.append(label))
    github.expires_in = 60
    pages = [save_key(admin, models), connect(admin), save_key(admin, models), connect(admin)]
    admin.headers["X-CSRF-Token"] = admin.csrf
    task = submitted(admin, repo_url=f"{github.site}/acme/shop")
    pages.append(admin.post(f"/v1/tasks/{task}/cancel"))
    for route in iter_route_contexts(app.routes):
        if "GET" in (route.methods or ()):
            path = route.path_format.format_map(defaultdict(lambda: task))
            pages.append(admin.get(path, follow_redirects=False))
    assert rows(service, ModelKey) and rows(service, GitHubLink)[0].sealed_refresh
    assert sum(page.status_code == 200 for page in pages) > 20
    assert not [page.url for page in pages if "canary" in f"{page.headers} {page.text}"]
    assert b"canary" not in stored(service)
    post(admin, "/settings/model/delete")
    post(admin, "/settings/github/disconnect")
    assert not opened


def test_only_the_workers_code_can_unseal_a_credential():
    source = Path(seatrial.__file__).parent
    files = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*.py")}
    of_workers = {"server/jobs/credentials.py", "server/github_app/members.py"}
    of_workers.add("server/jobs/registry.py")
    imports = re.compile(r"accounts\.unseal|accounts import [^\n]*\bunseal\b")
    assert {name for name in files if imports.search(files[name])} == of_workers
    opening = {name for name in files if ".unseal(" in files[name]}
    assert {name for name in opening if re.search("ModelKey|GitHubLink", files[name])} == {
        "server/accounts/unseal.py"
    }
