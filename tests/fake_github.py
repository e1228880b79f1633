"""A GitHub Enterprise host on loopback: git over real bare repositories, REST and GraphQL.

Requests and answers are held to GitHub's published schemas. It serves only what Seatrial may do,
so a merge, a comment, a review or any mutation fails the test that caused it.
"""

import json
import os
import subprocess
import threading
import traceback
from base64 import b64decode
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests import github_schemas as schemas
from tests.fake_github_data import Hosted, NotFound, Pull
from tests.helpers import git

TOKEN = "canary-7f3a-made-up"
REPO = "/repos/{owner}/{repo}"


class Refusal(Exception):
    def __init__(self, status, message, *errors):
        self.status, self.body = status, {"message": message, "documentation_url": ""}
        self.body |= {"errors": list(errors)} if errors else {}


def invalid(**error):
    return Refusal(422, "Validation Failed", {"resource": "PullRequest", "code": "custom"} | error)


@dataclass
class Fault:
    """One bad answer, to the next request whose method and path hold `match`."""

    match: str
    status: int
    body: object = b"<html>Bad gateway</html>"
    headers: dict = field(default_factory=dict)
    after_acting: bool = False


class FakeGitHub:
    def __init__(self, folder):
        self.folder, self.repositories = folder, {}
        self.tokens = {TOKEN: "dev"}
        self.requests, self.faults, self.violations = [], [], []
        self.before_request = lambda line: None
        self.lock = threading.Lock()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.github = self
        self.site = f"http://127.0.0.1:{self.server.server_port}"
        self.env = {"GITHUB_SERVER_URL": self.site, "GH_TOKEN": TOKEN}
        self.routes = {
            ("GET", REPO): lambda user, hosted: (200, hosted.rest(user)),
            ("POST", f"{REPO}/forks"): self.fork,
            ("GET", f"{REPO}/pulls"): self.list_pulls,
            ("POST", f"{REPO}/pulls"): self.create_pull,
            ("GET", f"{REPO}/pulls/{{pull_number}}"): self.get_pull,
            ("PATCH", f"{REPO}/pulls/{{pull_number}}"): self.update_pull,
            ("GET", f"{REPO}/issues/{{issue_number}}"): self.get_issue,
            ("GET", f"{REPO}/collaborators/{{username}}/permission"): self.permission,
        }

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()
        assert not self.violations, "\n".join(self.violations)

    def host(self, root, name="acme/widgets", **settings):
        """Put a checkout's branches here, and make this its origin."""
        hosted = self.copy(root, name, **settings)
        git(root, "remote", "add", "origin", hosted.url)
        git(root, "fetch", "-q", hosted.bare, "refs/heads/*:refs/remotes/origin/*")
        git(root, "remote", "set-head", "origin", hosted.default_branch)
        return hosted

    def copy(self, source, name, **settings):
        bare = self.folder / f"{name}.git"
        git(self.folder, "clone", "-q", "--bare", "--template=", source, bare)
        self.repositories[name] = Hosted(self, name, bare, **settings)
        return self.repositories[name]

    @property
    def writes(self):
        """The API requests that changed something."""
        rest = (line for line in self.requests if "/api/v3/" in line)
        return [line.replace("/api/v3", "") for line in rest if not line.startswith("GET")]

    def visible(self, name, user):
        hosted = self.repositories.get(name.lower())
        if hosted is None or (hosted.private and user is None):
            raise Refusal(404, "Not Found")
        return hosted

    def rest(self, method, path, query, body, user):
        template, values = schemas.route(self.routes, method, path)
        assert template, f"Seatrial must never call {method} {path}"
        schemas.check_request(method, template, query, body)
        if method != "GET" and user is None:
            raise Refusal(401, "Requires authentication")
        hosted = self.visible("/".join(values[:2]), user)
        status, facts = self.routes[method, template](user, hosted, *values[2:], **query, **body)
        return status, schemas.response(method, template, status, facts)

    def fork(self, user, hosted):
        if not hosted.allow_forking:
            raise Refusal(403, "The repository exists, but forking is disabled.")
        return 202, hosted.fork(user).rest(user)

    def list_pulls(self, user, hosted, head, state="open", per_page=30):
        found = [pull for pull in reversed(hosted.pulls) if pull.label == head]
        return 200, [pull.rest() for pull in found if state in ("all", pull.rest()["state"])]

    def create_pull(self, user, hosted, title, head, base, body="", draft=False, **more):
        owner, _, branch = head.rpartition(":")
        source = self.repositories.get(f"{owner or hosted.owner}/{hosted.name}")
        if not hosted.tip(base):
            raise invalid(field="base", code="invalid")
        if source is None or not source.tip(branch):
            raise invalid(field="head", code="invalid")
        if any(pull.label == head and pull.state == "open" for pull in hosted.pulls):
            raise invalid(message=f"A pull request already exists for {head}.")
        if draft and not hosted.drafts:
            raise invalid(message="Draft pull requests are not supported in this repository.")
        if not source.collaborative and more.get("maintainer_can_modify", True):
            raise invalid(field="fork_collab", message="fork_collab Fork collab can't be granted")
        check_lengths(title, body)
        return 201, hosted.add(Pull, source, branch, base, title, body, draft, user).rest()

    def get_pull(self, user, hosted, number):
        return 200, hosted.item(number, Pull).rest()

    def update_pull(self, user, hosted, number, **fields):
        assert set(fields) <= {"title", "body"}, f"Seatrial must never set {fields}"
        check_lengths(**fields)
        vars(hosted.item(number, Pull)).update(fields)
        return self.get_pull(user, hosted, number)

    def get_issue(self, user, hosted, number):
        return 200, hosted.item(number).as_issue()

    def permission(self, user, hosted, login):
        level = "write" if login in hosted.writers else "read"
        return 200, {"permission": level, "role_name": level}

    def graphql(self, body, user):
        assert "mutation" not in body["query"], "Seatrial must never send a mutation"
        if user is None:
            raise Refusal(401, "This endpoint requires you to be authenticated.")
        threads = (t for r in self.repositories.values() for p in r.pulls for t in p.threads)
        root = {
            "repository": lambda owner, name, **_: self.graph_repository(f"{owner}/{name}"),
            "viewer": {"login": user},
            "node": lambda id: next(thread for thread in threads if thread["id"] == id),
        }
        result = schemas.execute(body["query"], body["variables"], root)
        errors = result.errors or ()
        assert all(isinstance(each.original_error, NotFound) for each in errors), errors
        shown = [each.formatted | {"type": "NOT_FOUND"} for each in errors]
        return 200, {"data": result.data} | ({"errors": shown} if shown else {})

    def graph_repository(self, name):
        if name not in self.repositories:
            raise NotFound(f"Could not resolve to a Repository with the name '{name}'.")
        return self.repositories[name].graph()

    def git(self, method, url, headers, data, user):
        name = url.path[1:].partition(".git/")[0]
        hosted, pushing = self.repositories.get(name), "git-receive-pack" in url.geturl()
        if user is None and (pushing or hosted is None or hosted.private):
            raise Refusal(401, "Authentication required")
        self.visible(name, user)
        if pushing and user not in hosted.token_writers:
            raise Refusal(403, f"Permission to {name}.git denied to {user}.")
        if "/info/lfs/" in url.path:
            return self.lfs(hosted, url.path.rpartition("/")[2], data)
        for pull in hosted.pulls:
            pull.sync()
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": headers.get("Git-Protocol", ""),
            "REMOTE_USER": user or "",
            "REQUEST_METHOD": method,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(["git", "http-backend"], env=env, input=data, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        sent = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(sent.pop("Status", "200")[:3]), body, sent

    def lfs(self, hosted, name, data):
        """Downloads by Git LFS's batch API, of the files in the bare repository's `lfs`."""
        if name != "batch":
            return 200, (hosted.bare / "lfs" / name).read_bytes(), {}
        place = f"{self.site}/{hosted.full_name}.git/info/lfs/objects"
        objects = [
            each | {"actions": {"download": {"href": f"{place}/{each['oid']}"}}}
            for each in json.loads(data)["objects"]
        ]
        return 200, {"objects": objects}, {"Content-Type": "application/vnd.git-lfs+json"}

    def user(self, headers):
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        if scheme == "Basic":
            token = b64decode(token).decode().removeprefix("x-access-token:")
        if token and token not in self.tokens:
            raise Refusal(401, "Bad credentials")
        return self.tokens.get(token)

    def act(self, method, url, headers, data):
        try:
            assert headers["User-Agent"]
            user = self.user(headers)
            if not url.path.startswith("/api/"):
                return self.git(method, url, headers, data, user)
            body, query = json.loads(data or "{}"), dict(parse_qsl(url.query))
            if url.path == "/api/graphql":
                return *self.graphql(body, user), {}
            return *self.rest(method, url.path.removeprefix("/api/v3"), query, body, user), {}
        except NotFound:
            return 404, Refusal(404, "Not Found").body, {}
        except Refusal as refusal:
            schemas.validate(refusal.body, {"$ref": "#/components/schemas/validation-error"})
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'}
            return refusal.status, refusal.body, challenge if refusal.status == 401 else {}

    def answer(self, method, target, headers, data):
        line = f"{method} {target}"
        with self.lock:
            self.requests.append(line)
            try:
                self.before_request(line)
                fault = next((each for each in self.faults if each.match in line), None)
                if fault is None or fault.after_acting:
                    answer = self.act(method, urlsplit(target), headers, data)
            except Exception:
                self.violations.append(f"{line}\n{traceback.format_exc()}")
                return 400, {"message": "The fake refused this: see its violations."}, {}
            if fault is None:
                return answer
            self.faults.remove(fault)
            return fault.status, fault.body, fault.headers


def check_lengths(title="", body=""):
    for name, value, most in (("title", title, 256), ("body", body, 65_536)):
        if len(value) > most:
            raise invalid(field=name, message=f"{name} is too long (maximum is {most} characters)")


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        status, body, headers = self.server.github.answer(
            self.command, self.path, self.headers, self.read_body()
        )
        if not isinstance(body, bytes):
            body = json.dumps(body, separators=(",", ":")).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        return b"".join(chunks)

    def log_message(self, *_):
        pass


@pytest.fixture
def github(tmp_path_factory, monkeypatch):
    """A fake GitHub that Seatrial is signed in to, in this process and its children."""
    with FakeGitHub(tmp_path_factory.mktemp("github")) as fake:
        schemas.rest()  # the first use installs it, which a request should not wait for
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        yield fake
