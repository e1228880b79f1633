"""Signs a test's client or browser in, with no provider."""

from fastapi.testclient import TestClient

from seatrial.server.accounts.sessions import cookie_name, csrf_token, open_session


def _session(service, person, team):
    with service.db.write() as db:
        return open_session(db, person.id, team and team.id)


def signed_in(app, person, team=None):
    """A client with a session cookie. Its forms need `data={"csrf": client.csrf}`."""
    service = app.state.service
    secret = _session(service, person, team)
    cookies = {cookie_name(service, "session"): secret}
    client = TestClient(app, base_url=service.server.public_url, cookies=cookies)
    client.account, client.csrf = team or person, csrf_token(secret, (team or person).id)
    return client


def sign_in_browser(context, url, service, person, team=None):
    """`context` is Playwright's, and `url` the server's."""
    name, secret = cookie_name(service, "session"), _session(service, person, team)
    context.add_cookies([{"name": name, "value": secret, "url": url, "httpOnly": True}])
