import threading

import pytest

from tests.action.runner import run_action
from tests.fake_model import said
from tests.fix.project import FILES, REPORT
from tests.remote.working import connected_person, fixing
from tests.server.harness import eventually, finished

TITLE = "\"; touch pwned; echo '$(touch pwned)' `touch pwned` ${{ github.token }}"
BODY = f'{REPORT}\r\n", "task_type": "drift\\\r\nEOF\r\n::add-mask::x\r\n##[debug]é🙂'


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


@pytest.fixture
def hosted(github, checkout):
    return github.host(checkout(FILES), writers=("dev", "ada"), private=True)


def labelled(hosted, label="Seatrial", by="ada"):
    """The issue is edited once the label is on it."""
    url = hosted.issue("Edited", "Something else")
    issue = {"html_url": url, "title": TITLE, "body": BODY}
    return {"action": "labeled", "label": {"name": label}, "sender": {"login": by}, "issue": issue}


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_a_labelled_issue_arrives_as_data_and_becomes_a_pull_request(hosted, service, tmp_path):
    token, event = connected_person(service), labelled(hosted)
    with fixing(tmp_path, 1) as (server, model):
        done = run_action(
            hosted, "issues", event, {"server-url": server.url, "server-token": token}
        )
        assert done.code == 0, done.log
        task = server.client(token).get(f"/v1/tasks/{done.outputs['task-id']}").json()["task"]
    [pull] = hosted.pulls
    assert (task["prompt"], task["task_type"]) == (f"{TITLE}\n\n{BODY}".replace("\r", ""), "fix")
    assert TITLE in said(model.requests[0]) and "Something else" not in said(model.requests)
    assert done.outputs["pr-url"] == pull.url and "Proven: " in done.summary
    assert f"Fixes {event['issue']['html_url']}" in pull.body
    assert [name for name, _, _ in done.commands] == ["notice"]
    assert not list(hosted.github.folder.rglob("pwned")) and token not in done.log


@pytest.mark.slow
def test_no_pull_request_fails_the_job_even_if_it_only_reports(hosted, service, live, client):
    token = connected_person(service)
    client.headers["Authorization"] = f"Bearer {token}"

    def work():
        [task] = eventually(lambda: client.get("/v1/tasks").json()["tasks"])
        finished(service, task["id"], "failed", outcome="not-reproduced")

    (worker := threading.Thread(target=work)).start()
    inputs = {"server-url": live, "server-token": token, "report-only": "true"}
    done = run_action(hosted, "issues", labelled(hosted), inputs)
    worker.join()
    assert (done.code, set(done.outputs)) == (1, {"task-id"})
    assert "No pull request: the task ended as not-reproduced." in done.summary


@pytest.mark.slow
@pytest.mark.parametrize(
    ("event", "inputs", "code", "words", "statuses"),
    [
        ({"label": "bug"}, {}, 0, "Nothing to do", []),
        ({"by": "eve"}, {}, 1, "eve added the label, but cannot write here", []),
        ({}, {"server-token": ""}, 1, "`server-url` and `server-token`", []),
        ({}, {}, 1, "can only preview", ["cancelled"]),
    ],
)
def test_nothing_is_spent_in_vain(hosted, live, client, event, inputs, code, words, statuses):
    inputs = {"server-url": live, "server-token": client.token} | inputs
    done = run_action(hosted, "issues", labelled(hosted, **event), inputs)
    assert (done.code, words in done.summary) == (code, True), done.log
    assert [each["status"] for each in client.get("/v1/tasks").json()["tasks"]] == statuses
