import os
import random
import socket
import threading

import pytest

from seatrial.core.paths import cache_dir
from seatrial.repo.git import try_git
from seatrial.server.errors import Refusal
from seatrial.server.jobs.fetching import pinned
from tests.fake_github import TOKEN, FakeGitHub, Fault, Handler
from tests.helpers import commit, git, write
from tests.server.harness import holding, submitted
from tests.server.jobs.driving import carried_out, credits_used, run


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}, "repository_mb": 1}


@pytest.fixture
def elsewhere(tmp_path_factory):
    """A git host that is not the service's GitHub."""
    with FakeGitHub(tmp_path_factory.mktemp("elsewhere")) as other:
        yield other


def fetched(service, client, url):
    """A task that does little but fetch."""
    return run(service, client, url, task_type="drift")


def clones(client):
    return list((cache_dir() / "accounts" / str(client.account.id)).glob("clones/*/HEAD"))


def test_another_host_gets_no_token_and_each_account_has_its_own_clone(
    service, client_for, connect, elsewhere, root
):
    ada, bob, other = connect(client_for()), client_for("bob"), elsewhere.host(root)
    elsewhere.tokens.clear()  # any token is now refused
    assert fetched(service, ada, other.url)["status"] == "done"
    assert (len(clones(ada)), clones(bob)) == (1, [])


def test_a_cached_private_repository_is_not_read_once_access_has_ended(
    service, client, connect, github, hosted
):
    hosted.private = True
    assert fetched(service, connect(client), hosted.url)["status"] == "done"
    github.tokens.clear()
    task = fetched(service, client, hosted.url)
    assert (task["status"], task["result"], len(clones(client))) == ("failed", None, 1)


def test_a_large_pull_request_leaves_the_clone_to_other_tasks(service, client, hosted, root):
    git(root, "switch", "-qc", "topic")
    commit(write(root, {"big": random.Random(0).randbytes(3_000_000)}))
    pull = hosted.pull_from(root, fork=True)
    task = run(service, client, hosted.url, pull.url, task_type="prove")
    assert "limit of 1 MB" in task["message"] and len(clones(client)) == 1


def test_the_operators_own_git_credentials_are_not_used(
    service, client, github, hosted, monkeypatch, tmp_path
):
    header = "Authorization: Bearer " + TOKEN
    files = {
        ".netrc": f"machine 127.0.0.1 login x-access-token password {TOKEN}\n",
        ".gitconfig": f"[http]\nextraHeader = {header}\n",
    }
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", files)))
    for name, value in {"COUNT": "1", "KEY_0": "http.extraHeader", "VALUE_0": header}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    hosted.private = True
    task = fetched(service, client, hosted.url)
    assert task["status"] == "failed" and "Cannot fetch" in task["message"]
    assert "Connect GitHub" in task["hint"]


def test_a_redirect_is_not_followed(service, client, github, hosted, elsewhere):
    place = {"Location": f"{hosted.url}/info/refs?service=git-upload-pack"}
    elsewhere.faults.append(Fault("info/refs", 302, headers=place))
    task = fetched(service, client, f"{elsewhere.site}/acme/widgets")
    assert "302" in task["message"] and github.requests == []


def test_an_address_is_checked_again_when_it_is_used(service, client, elsewhere, root):
    url = elsewhere.host(root).url
    task_id = submitted(client, repo_url=url, task_type="drift")
    with holding(service, task_id, repo_url=url.replace("127.0.0.1", "localhost")):
        pass
    assert "the server's own network" in carried_out(service, client, task_id)["message"]
    assert elsewhere.requests == []


async def test_git_connects_to_the_address_that_was_checked(elsewhere, root, monkeypatch):
    url, real = elsewhere.host(root).url.replace("127.0.0.1", "git.invalid"), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *x, **y: real("127.0.0.1", *x, **y))
    with pytest.raises(Refusal):
        await pinned(url.replace("http:", "https:"), [])
    _, env = await pinned(url, ["git.invalid"])
    assert b"refs/heads/main" in (await try_git(root, "ls-remote", url, env=env)).stdout


def test_a_large_repository_is_refused_before_it_has_arrived(service, client, github, root):
    over = threading.Event()

    class Endless(Handler):
        def serve(self):
            asked = self.command, self.path, self.headers, self.read_body()
            status, body, headers = github.answer(*asked)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body[:2_000_000])
            if len(body) > 2_000_000:
                over.wait(60)

        do_GET = do_POST = serve

    github.server.RequestHandlerClass = Endless
    hosted = github.host(commit(write(root, {"big": random.Random(0).randbytes(3_000_000)})))
    task = fetched(service, client, hosted.url)
    over.set()
    assert "limit of 1 MB" in task["message"]
    assert (clones(client), credits_used(client)) == ([], 0)


def test_a_small_repository_that_unpacks_to_a_billion_files_is_refused(service, client, root):
    entry = f"100644 blob {git(root, 'hash-object', '-w', os.devnull)}"
    for _ in range(9):
        tree = git(root, "mktree", stdin="".join(f"{entry}\t{n}\n" for n in range(10)).encode())
        entry = f"040000 tree {tree}"
    git(root, "update-ref", "HEAD", git(root, "commit-tree", "-m", "Wide", tree))
    assert "limit of 1 MB" in fetched(service, client, root)["message"]
