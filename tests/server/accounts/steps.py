"""What people do on the pages, with a client in place of a browser."""

import html
import re
from pathlib import Path

import httpx2
from fastapi.testclient import TestClient
from sqlalchemy import select

from seatrial.server.accounts.tables import Account, Member
from tests.server.accounts.providers import MODEL_KEY


def visitor(app, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return TestClient(app, base_url=app.state.service.server.public_url, headers=headers)


def post(client, path, **fields):
    """Send a form, with the token that the pages now hold."""
    csrf = re.search(r'name="csrf" value="(\w+)"', client.get("/account").text)[1]
    return client.post(path, data={"csrf": csrf} | fields)


def said(response):
    """The page's notice or refusal."""
    note = re.search(r'role="(?:alert|status)".*?<p>(.*?)</p>', response.text, re.DOTALL)
    return html.unescape(re.sub("<.*?>", "", note[1]))


def inside(client):
    return client.get("/v1/tasks").status_code == 200


def rows(service, table):
    with service.db.read() as db:
        return db.scalars(select(table)).all()


def stored(service):
    """Every byte of a SQLite database."""
    database = Path(service.db.url.database)
    return b"".join(path.read_bytes() for path in database.parent.glob(f"{database.name}*"))


def consent(url):
    """Where the provider sends the browser back to."""
    return httpx2.get(url, trust_env=False).headers["location"]


def start_sign_on(client, **query):
    return client.get("/sign-in/start", params=query, follow_redirects=False).headers["location"]


def sign_on(app, provider, sub="ada", **claims):
    """A new browser, whose `answer` is the page on which signing in ended."""
    provider.claims = {"sub": sub, "email": f"{sub}@example.com", "email_verified": True} | claims
    client = visitor(app)
    client.answer = client.get(consent(start_sign_on(client, next="/account")))
    return client


def make_token(client, access="write", name="laptop"):
    page = post(client, "/settings/tokens", name=name, access=access)
    return re.search(r"<code>(sr_[\w-]+)</code>", page.text)[1]


def save_key(client, models, **fields):
    form = {"provider": "openai", "model": "large", "base_url": f"{models.url}/v1"}
    return post(client, "/settings/model", **form | {"key": MODEL_KEY} | fields)


def start_github(client):
    page = post(client, "/settings/github/connect").text
    return html.unescape(re.search(r'content="0; url=(.*?)"', page)[1])


def connect(client):
    return client.get(consent(start_github(client)))


def add_team(service, *people, name="acme"):
    with service.db.write() as db:
        db.add(team := Account(name=name, team=True, plan_name="default"))
        db.flush()
        db.add_all(Member(person_id=person.id, team_id=team.id) for person in people)
        return team
