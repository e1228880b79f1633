"""The fake GitHub, with one App on it. A token can do only what it was narrowed to."""

import hmac
import itertools
import json
import secrets
import time
from dataclasses import dataclass, field
from functools import cache
from html import escape
from urllib.parse import parse_qsl, urlencode

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jwt
from joserfc.jwk import RSAKey

from tests import github_schemas as schemas
from tests.fake_github import REPO, FakeGitHub, Refusal

APP_ID, SECRET, BOT = 4242, "It's a Secret to Everybody", "seatrial[bot]"
OWNERS = {"acme": 5_000_000_000, "stranger": 7}
NEEDS = {
    "pulls": "pull_requests",
    "issues": "issues",
    "check-runs": "checks",
    "commits": "checks",
    "collaborators": "metadata",
    "": "metadata",
}
"""The permission for each part of a repository's API."""
_ids = itertools.count(3_000_000_000)


@cache
def pem():
    """In the form that GitHub hands out."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(*form, serialization.NoEncryption()).decode()


@cache
def _key():
    return RSAKey.import_key(pem())


def signature(body, secret=SECRET):
    return f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"


def example(event, action=None, **overrides):
    """GitHub's own example of an event, or of its nearest action, with some values changed."""
    examples = schemas.webhook_examples()[event]
    found = next((each for each in examples if each.get("action") == action), examples[0])
    return _merged(found, overrides | ({"action": action} if action else {}))


def _merged(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}


@dataclass
class Installed:
    owner_id: int
    login: str
    repositories: list
    suspended: bool = False
    id: int = field(default_factory=lambda: next(_ids))


class Grant(str):
    """The App's user, as one token lets it act."""

    def check(self, hosted, permission, write=False):
        if hosted not in self.installed.repositories or hosted.id not in (self.ids or [hosted.id]):
            raise Refusal(404, "Not Found")
        if self.permissions.get(permission) not in (("write",) if write else ("read", "write")):
            raise Refusal(403, "Resource not accessible by integration")


class FakeApp(FakeGitHub):
    def __init__(self, folder, permissions):
        super().__init__(folder)
        self.permissions, self.installations, self.codes = permissions, [], {}
        self.grants, self.runs, self.failed, self.asked_again = [], [], [], []
        self.routes |= {
            ("POST", f"{REPO}/check-runs"): self.create_run,
            ("PATCH", f"{REPO}/check-runs/{{check_run_id}}"): self.update_run,
            ("GET", f"{REPO}/commits/{{ref}}/check-runs"): self.list_runs,
        }
        self.app_routes = {
            ("POST", "/app-manifests/{code}/conversions"): self.convert,
            ("GET", "/app/installations"): self.list_installations,
            ("POST", "/app/installations/{installation_id}/access_tokens"): self.mint,
            ("GET", "/app/hook/deliveries"): lambda user, **_: (200, self.failed[::-1]),
            ("POST", "/app/hook/deliveries/{delivery_id}/attempts"): self.redeliver,
            ("GET", "/installation/repositories"): self.list_installed,
            ("GET", "/user/repos"): self.list_own,
        }

    def copy(self, source, name, **settings):
        hosted = super().copy(source, name, **{"writers": ("dev", "ada", BOT)} | settings)
        hosted.id = next(_ids)
        return hosted

    def install(self, *repositories, owner="acme"):
        self.installations.append(Installed(OWNERS[owner], owner, list(repositories)))
        return self.installations[-1]

    def rename(self, hosted, name):
        del self.repositories[hosted.full_name]
        hosted.full_name, hosted.bare = name, hosted.bare.rename(self.folder / f"{name}.git")
        hosted.__post_init__()
        self.repositories[name] = hosted
        for pull in hosted.pulls:
            pull.__post_init__()

    def run_of(self, commit):
        """The check run that GitHub shows for a commit."""
        return next((run for run in reversed(self.runs) if run["head_sha"] == commit), None)

    def user(self, headers):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if not token.startswith("eyJ"):
            user = super().user(headers)
            if isinstance(user, Grant) and not self._is_live(user.installed):
                raise Refusal(401, "Bad credentials")
            return user
        claims = jwt.decode(token, _key(), ["RS256"]).claims
        assert claims["iat"] <= time.time() < claims["exp"] <= time.time() + 600, claims
        assert claims["iss"] == str(APP_ID), claims
        return APP_ID

    def _is_live(self, installed):
        return installed in self.installations and not installed.suspended

    def act(self, method, url, headers, data):
        if not url.path.endswith("/settings/apps/new"):
            return super().act(method, url, headers, data)
        manifest = json.loads(dict(parse_qsl(data.decode()))["manifest"])
        assert method == "POST" and manifest["url"] and manifest["hook_attributes"]["url"]
        schemas.validate(
            manifest["default_permissions"], {"$ref": "#/components/schemas/app-permissions"}
        )
        assert set(manifest["default_events"]) <= set(schemas.webhook_examples())
        self.codes[code := secrets.token_hex(20)] = manifest
        back = f"{manifest['redirect_url']}?{urlencode({'code': code})}&{url.query}"
        page = f'<link rel=icon href=data:,><a href="{escape(back)}">Create GitHub App</a>'
        return 200, page.encode(), {"Content-Type": "text/html"}

    def rest(self, method, path, query, body, user):
        template, values = schemas.route(self.app_routes, method, path)
        if template:
            assert (user == APP_ID) == path.startswith("/app/"), f"{user} may not call {path}"
            schemas.check_request(method, template, query, body)
            status, facts = self.app_routes[method, template](user, *values, **query, **body)
            return status, schemas.response(method, template, status, facts)
        assert user != APP_ID, "A JWT opens no repository"
        if isinstance(user, Grant):
            _, _, owner, name, part = f"{path}/".split("/")[:5]
            user.check(self.visible(f"{owner}/{name}", user), NEEDS[part], method != "GET")
        return super().rest(method, path, query, body, user)

    def graphql(self, body, user):
        if isinstance(user, Grant):
            name = "{owner}/{name}".format(**body["variables"])
            user.check(self.visible(name, user), "pull_requests")
        return super().graphql(body, user)

    def git(self, method, url, headers, data, user):
        if isinstance(user, Grant):
            hosted = self.visible(url.path[1:].partition(".git/")[0], user)
            user.check(hosted, "contents", "git-receive-pack" in url.geturl())
        return super().git(method, url, headers, data, user)

    def convert(self, user, code):
        if not (manifest := self.codes.pop(code, None)):
            raise Refusal(404, "Not Found")
        app = {"id": APP_ID, "name": manifest["name"], "html_url": f"{self.site}/apps/seatrial"}
        return 201, app | {"owner": {"id": OWNERS["acme"]}, "pem": pem(), "webhook_secret": SECRET}

    def list_installations(self, user, **paging):
        return 200, [
            {
                "id": each.id,
                "account": {"id": each.owner_id, "login": each.login},
                "html_url": f"{self.site}/settings/installations/{each.id}",
                "suspended_at": "2026-01-01T00:00:00Z" if each.suspended else None,
            }
            for each in _page(self.installations, **paging)
        ]

    def mint(self, user, id, permissions, repository_ids=()):
        if not (installed := next((x for x in self.installations if x.id == int(id)), None)):
            raise Refusal(404, "Not Found")
        if installed.suspended:
            raise Refusal(403, "This installation has been suspended")
        if not set(repository_ids) <= {each.id for each in installed.repositories}:
            raise Refusal(422, "There is at least one repository that is not accessible.")
        assert all(self.permissions[name] in (x, "write") for name, x in permissions.items())
        assert len(repository_ids) == 1 or permissions == {"metadata": "read"}, "It is too wide"
        grant = self.tokens[token := f"canary-installed-{secrets.token_hex(8)}"] = Grant(BOT)
        grant.installed, grant.ids, grant.permissions = installed, repository_ids, permissions
        self.grants.append(grant)
        return 201, {"token": token}

    def redeliver(self, user, id):
        self.asked_again.append(int(id))
        return 202, {}

    def list_installed(self, user, **paging):
        listed = _page(user.installed.repositories, **paging)
        return 200, {"repositories": [each.rest() | {"id": each.id} for each in listed]}

    def list_own(self, user, **paging):
        listed = _page(list(self.repositories.values()), **paging)
        return 200, [each.rest(user) | {"id": each.id} for each in listed]

    def create_run(self, user, hosted, **fields):
        if fields["head_sha"] not in hosted.objects:
            raise Refusal(422, f"No commit found for SHA: {fields['head_sha']}")
        self.runs.append({"id": next(_ids), "conclusion": None} | fields)
        return 201, self.runs[-1]

    def update_run(self, user, hosted, id, **fields):
        (run,) = (each for each in self.runs if each["id"] == int(id))
        assert len(fields["output"]["summary"].encode()) <= 65_535
        run.update(fields)
        return 200, run

    def list_runs(self, user, hosted, commit, check_name, filter, **paging):
        runs = [run for run in self.runs if (run["head_sha"], run["name"]) == (commit, check_name)]
        return 200, {"check_runs": _page(runs, **paging)}


def _page(items, per_page, page):
    return items[(int(page) - 1) * int(per_page) :][: int(per_page)]
