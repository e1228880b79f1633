import subprocess
import sys
from dataclasses import replace

import httpx2
import pytest
from uv import find_uv_bin

from seatrial.server.accounts.people import allow
from seatrial.server.accounts.tables import Account
from tests.server.accounts.steps import consent, inside, rows, said, sign_on, start_sign_on, visitor
from tests.server.harness import Running, eventually, free_port


@pytest.fixture(autouse=True)
def _allowed(service):
    allow(service, "domain", "example.com")
    allow(service, "group", "crew")


def use(app, **settings):
    service = app.state.service
    server = replace(service.server, oidc=replace(service.server.oidc, **settings))
    app.state.service = replace(service, server=server)


def test_the_first_sign_in_makes_the_account(app, service, provider):
    client = sign_on(app, provider, name="Ada <b>L</b>", email="Ada@Example.com")
    assert client.answer.url.path == "/account" and "Ada &lt;b&gt;L" in client.answer.text
    (account,) = rows(service, Account)
    assert (account.email, account.admin, account.plan_name) == (
        "ada@example.com",
        False,
        "default",
    )
    assert provider.codes.asked["scope"] == "openid email profile"
    assert set(client.cookies) == {"seatrial_session"}


def test_a_person_is_their_subject_and_not_their_address(app, service, provider):
    sign_on(app, provider)
    sign_on(app, provider, email="lovelace@example.com")
    sign_on(app, provider, "newcomer", email="lovelace@example.com")
    found = {(each.subject, each.email) for each in rows(service, Account)}
    assert found == {("ada", "lovelace@example.com"), ("newcomer", "lovelace@example.com")}


def test_a_wrong_id_token_or_an_unverified_address_lets_nobody_in(app, service, provider):
    wrong = {
        "iss": {"iss": "https://elsewhere.test"},
        "aud": {"aud": "another-client"},
        "expired": {"exp": 1},
        "nonce": {"nonce": "of another visit"},
        "missing_claim": {"nonce": None},
    }
    for reason, claims in wrong.items():
        assert reason in said(sign_on(app, provider, **claims).answer)
    for verified in (False, "false", None):
        assert "not verified" in said(sign_on(app, provider, email_verified=verified).answer)
    provider.signer = "someone else's"
    assert "bad_signature" in said(sign_on(app, provider).answer)
    assert not rows(service, Account)


def test_other_ways_to_vouch_for_an_address(app, provider):
    assert inside(sign_on(app, provider, email_verified="true"))
    assert inside(sign_on(app, provider, email_verified=None, xms_edov=True))


def test_what_the_id_token_lacks_comes_from_userinfo(app, service, provider):
    provider.userinfo = {"email": "ada@other.test", "email_verified": True, "groups": ["crew"]}
    assert inside(sign_on(app, provider, email="boss@example.com", email_verified=None))
    assert rows(service, Account)[0].email == "ada@other.test"
    provider.userinfo["sub"] = "someone else"
    assert not inside(sign_on(app, provider, email=None))


def test_the_providers_own_ways_are_followed(app, provider):
    provider.metadata = {
        "scopes_supported": ["openid", "groups"],
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
        "issuer": f"{provider.issuer}/",
    }
    use(app, groups_claim="roles")
    claims = {"email": "ada@other.test", "roles": "crew", "iss": f"{provider.issuer}/"}
    assert inside(sign_on(app, provider, **claims))
    assert provider.codes.asked["scope"].endswith(" groups")


def test_a_code_works_only_in_the_browser_that_asked_for_it(app, provider):
    provider.claims = {"sub": "ada", "email": "ada@example.com", "email_verified": True}
    first, second = visitor(app), visitor(app)
    back = httpx2.URL(consent(start_sign_on(first, next="//elsewhere.test")))
    assert "did not begin in this browser" in said(second.get(back))
    state = httpx2.URL(start_sign_on(second)).params["state"]
    assert "did not begin in this browser" in said(second.get(back))
    assert first.get(back, follow_redirects=False).headers["location"] == "/"
    back = httpx2.URL(consent(start_sign_on(first)))
    assert "invalid_grant" in said(second.get(back.copy_set_param("state", state)))
    assert not inside(second)


def test_each_failure_of_the_provider_is_named(app, provider):
    provider.codes.error = "access_denied"
    assert "access_denied" in said(sign_on(app, provider).answer)
    provider.codes.error = None
    use(app, client_secret="mistyped")
    assert "invalid_client" in said(sign_on(app, provider).answer)
    provider.metadata = {"issuer": "https://elsewhere.test"}
    assert "does not match" in said(visitor(app).get("/sign-in/start"))
    provider.metadata = {"authorization_endpoint": None}
    assert visitor(app).get("/sign-in/start").status_code == 503
    provider.down = True
    assert visitor(app).get("/sign-in/start").status_code == 503
    use(app, issuer="")
    assert "[server.oidc]" in said(visitor(app).get("/sign-in/start"))


@pytest.fixture
def independent(tmp_path):
    """oidc-provider-mock, which needs an older authlib than ours."""
    folder, port, log = tmp_path / "mock", free_port(), tmp_path / "mock.log"
    subprocess.run([find_uv_bin(), "venv", "-q", "-p", sys.executable, folder], check=True)
    wanted = "oidc-provider-mock==0.3.4", "authlib<1.7"
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "-p", folder, *wanted], check=True)
    flags = "--port", str(port), "--require-nonce", "true", "--require-registration", "true"
    argv = [folder / "bin/oidc-provider-mock", *flags]
    with log.open("wb") as output, subprocess.Popen(argv, stdout=output, stderr=output) as process:
        try:
            url = f"http://127.0.0.1:{port}"
            eventually(Running(process, log, url).answers)
            with httpx2.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            process.kill()


@pytest.mark.slow
def test_with_an_independent_provider(app, service, independent):
    callback = f"{service.server.public_url}/sign-in/callback"
    made = independent.post("/oauth2/clients", json={"redirect_uris": [callback]}).json()
    credentials = {name: made[name] for name in ("client_id", "client_secret")}
    use(app, issuer=str(independent.base_url), **credentials)

    def enters(sub, **claims):
        independent.put(f"/users/{sub}", json=claims).raise_for_status()
        back = independent.post(start_sign_on(client := visitor(app)), data={"sub": sub})
        client.get(back.headers["location"])
        return inside(client)

    assert enters("ada", email="ada@example.com", email_verified=True)
    assert enters("bob", email="bob@other.test", email_verified=True, groups=["crew"])
    assert not enters("cy", email="cy@other.test", email_verified=True)
    assert not enters("dee", email="dee@example.com", email_verified=False)
