"""Whose credentials go where, over real TLS and with a real install."""

import base64
import ssl
import subprocess

import pytest

from seatrial.server.accounts.tables import ModelKey
from seatrial.server.settings import Repository
from tests.fake_github import FakeGitHub
from tests.fake_model import FakeModel
from tests.fix.project import GIVE_UP
from tests.helpers import git, write
from tests.sandbox.world import server
from tests.server.jobs.driving import run
from tests.server.jobs.project import FILES, FIXED
from tests.stacks.python.test_install import wheel

pytestmark = pytest.mark.needs("bwrap")
LOGIN = "ci:canary-registry-password"
CURIOUS = """\
import glob, os, unittest

import canopy_gear
from maths import half


class Odd(unittest.TestCase):
    def test_odd(self):
        seen = [str(os.environ)]
        for path in glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline"):
            if os.access(path, os.R_OK):
                seen.append(open(path, errors="replace").read())
        self.assertNotIn("cana" + "ry", "".join(seen))
        self.assertEqual(half(3), canopy_gear.HALF)
"""


@pytest.fixture
def server_table(tmp_path):
    return {"allow_private": ["localhost", "127.0.0.1", str(tmp_path)]}


@pytest.fixture
def with_tls(tmp_path, monkeypatch):
    """Gives a server a certificate that the operator trusts, for `localhost` and not its IP."""
    pem = tmp_path / "own.pem"
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
    new = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {subject}"
    pem.write_bytes(subprocess.check_output([*new.split(), "-keyout", "-"], stderr=subprocess.PIPE))
    for name in ("SSL_CERT_FILE", "GIT_SSL_CAINFO"):
        monkeypatch.setenv(name, str(pem))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    def wrap(http):
        http.socket = context.wrap_socket(http.socket, server_side=True)
        return f"https://localhost:{http.server_port}"

    return wrap


@pytest.mark.needs("openssl")
def test_a_repositorys_certificate_must_fit_its_name(service, client, root, with_tls, tmp_path):
    other = FakeGitHub(tmp_path)
    other.site = with_tls(other.server)
    with other:
        url = other.host(root).url
        assert run(service, client, url, task_type="drift")["status"] == "done"
        task = run(service, client, url.replace("localhost", "127.0.0.1"), task_type="drift")
    assert task["status"] == "failed" and "certificate" in task["message"]


@pytest.mark.slow
@pytest.mark.needs("openssl")
def test_an_own_anthropic_key_goes_only_to_a_server_that_proves_its_name(
    model, service, client_for, root, with_tls
):
    own, heard, tasks = FakeModel(GIVE_UP, forever=True), [], []

    class Watched(own._server.RequestHandlerClass):
        def do_POST(self):
            heard.append(self.headers)
            super().do_POST()

    own._server.RequestHandlerClass, url = Watched, with_tls(own._server)
    with own:
        for name in ("localhost", "127.0.0.1"):
            client = client_for(name)
            with service.db.write() as db:
                db.add(key := ModelKey(account_id=client.account.id, model="anthropic:own"))
                key.base_url = url.replace("localhost", name)
                key.sealed = service.vault.seal(f"canary-of-{name}", key.label)
            tasks.append(run(service, client, root))
    assert [each["outcome"] for each in tasks] == ["gave-up", "failed"], tasks[0]["message"]
    (headers,) = heard
    assert "canary-of-localhost" in str(headers) and url.endswith(f"//{headers['Host']}")
    assert "canary-model-key" not in str(headers) and model.requests == []
    assert "canary" not in str(tasks)


@pytest.mark.slow
def test_a_repositorys_registry_serves_it_alone_and_its_password_stays_outside(
    model, service, client, checkout, tmp_path
):
    gear = wheel(tmp_path, "canopy_gear", "1.0", "HALF = 1.5")
    pages = {f"/simple/{gear.name}": ("application/zip", gear.read_bytes())}
    link = f'<a href="../{gear.name}" data-upload-time="2001-01-01T00:00:00Z">{gear.name}</a>'
    pages["/simple/canopy-gear/"] = "text/html", link.encode()
    needs = {"pyproject.toml": FILES["pyproject.toml"] + 'dependencies = ["canopy-gear"]\n'}
    ours, other = checkout(FILES | needs, "ours"), checkout(FILES, "other")
    git(write(ours, FIXED | {"tests/test_odd.py": CURIOUS}), "add", "-A")
    patch = git(ours, "diff", "--cached") + "\n"
    with server(pages, f"Basic {base64.b64encode(LOGIN.encode()).decode()}") as index:
        registries = {"UV_INDEX": f"http://{LOGIN}@{index.host}/simple"}
        service.server.repositories[ours.as_uri()] = Repository(registries=registries)
        task = run(service, client, ours, "", task_type="prove", patch=patch)
        assert task["outcome"] == "proven", task["logs"]
        assert "canary" not in str(task)
        index.heard.clear()
        task = run(service, client, other, "", task_type="prove", patch=patch)
    assert (task["status"], index.heard) == ("failed", [])
