import json

import pytest
from sqlalchemy import func, select

from seatrial.server.github_app import payloads
from seatrial.server.github_app.tables import Delivery
from tests import github_schemas as schemas
from tests.server.github_app.fake_app import example, signature
from tests.server.github_app.stage import deliver, on_both, register

OPENED = "pull_request", "opened"


@pytest.fixture
def server_table():
    return {}


@pytest.fixture
def stored(service):
    register(service, "https://github.com")

    def count():
        with service.db.read() as db:
            return db.scalar(select(func.count()).select_from(Delivery))

    return count


def test_githubs_own_vector_is_verified_before_anything_is_parsed(client, stored):
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    signed = {"x-hub-signature-256": f"sha256={digest}"}
    assert deliver(client, "push", b"Hello, World!", **signed).json()["code"] == "BAD_REQUEST"
    assert deliver(client, "push", b"Hello, World?", **signed).status_code == 401


def test_nothing_but_the_signature_of_the_very_bytes_will_do(client, stored):
    body = json.dumps(example(*OPENED)).encode()
    right = signature(body)
    for wrong in ("", "sha256=", right[7:], signature(body + b" "), signature(body, ""), b"\xe9"):
        assert deliver(client, OPENED[0], body, **{"x-hub-signature-256": wrong}).status_code == 401
    assert stored() == 0


def test_with_no_app_no_secret_is_right(client):
    assert deliver(client, OPENED[0], example(*OPENED)).status_code == 404


@on_both
def test_a_redelivery_is_stored_once_whatever_its_text_holds(client, stored):
    payload = example("issues", "labeled", label={"name": "Seatrial"}, installation={"id": 2**40})
    payload["issue"] = payload["issue"] | {"body": "\0 é 🐛 '; --"}
    assert [deliver(client, "issues", payload, "one").status_code for _ in range(2)] == [202, 202]
    assert stored() == 1


def test_a_payload_of_25_mb_is_taken_and_only_what_is_read_is_kept(client, service, stored):
    payload = example("push", ref="refs/heads/master", installation={"id": 1})
    assert deliver(client, "push", payload | {"commits": ["x" * 25_000_000]}).json()["stored"]
    with service.db.read() as db:
        assert len(db.scalar(select(Delivery.payload))) < 500
    assert deliver(client, "push", payload | {"commits": ["x" * 27_000_000]}).status_code == 413


def test_every_published_example_is_taken_and_only_those_that_matter_are_stored(client, stored):
    kept = set()
    for event, examples in schemas.webhook_examples().items():
        read = event in payloads.EVENTS + payloads.OF_INSTALLATIONS
        for payload in examples if read else examples[:1]:
            answer = deliver(client, event, {"installation": {"id": 1}} | payload)
            assert answer.status_code == 202, (event, answer.text)
            if answer.json()["stored"] and not event.startswith(("installation", "repository")):
                kept.add(f"{event} {payload.get('action', '')}".strip())
    pulls = {f"pull_request {each}" for each in ("opened", "reopened", "synchronize", "closed")}
    reruns = {"check_run rerequested", "check_suite rerequested"}
    assert kept == pulls | reruns | {"push", "merge_group checks_requested"}


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("/seatrial keep\r\nthe name", "keep\nthe name"),
        ("  /Seatrial\tdo it ", "do it"),
        ("/seatrial", ""),
        ("/seatrials do", ""),
        ("> /seatrial do it", ""),
        ("", ""),
    ],
)
def test_only_a_comment_that_begins_with_the_command_instructs(comment, words):
    assert payloads.instruction(comment) == words
