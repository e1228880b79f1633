import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import yaml

from seatrial.server.errors import STATUS
from tests.helpers import seatrial
from tests.server.harness import configure, on_postgresql, submitted

JSON = {"content-type": "application/json"}


def test_every_error_has_one_shape_and_the_guards_headers(app, client):
    @app.get("/v1/broken")
    def broken():
        raise KeyError("inner detail")

    answers = {
        "NOT_FOUND": client.get("/v1/nothing"),
        "METHOD_NOT_ALLOWED": client.put("/v1/tasks"),
        "INVALID": client.post("/v1/tasks", content="{", headers=JSON),
        "BAD_REQUEST": client.post("/v1/tasks", content="[" * 100_000, headers=JSON),
        "UNAUTHENTICATED": client.get("/v1/tasks", headers={"Authorization": "Bearer sr_x"}),
        "TOO_LARGE": client.post("/v1/tasks", content=b" " * 3_000_000, headers=JSON),
        "INTERNAL": client.get("/v1/broken"),
    }
    for code, answer in answers.items():
        assert (answer.status_code, answer.json()["code"]) == (STATUS[code], code)
        assert set(answer.json()) == {"code", "error", "hint"}
        assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert "inner detail" not in answers["INTERNAL"].text


def test_a_body_that_is_not_json_is_called_so(client):
    unmarked = client.post("/v1/tasks", data={"prompt": "It crashes"}).json()
    assert "Content-Type: application/json" in unmarked["hint"]
    broken = client.post("/v1/tasks", content='{"prompt":', headers=JSON).json()
    assert broken["error"].startswith("The body is not JSON, at character 10")


def test_a_body_of_no_stated_length_is_limited_too(client):
    answer = client.post("/v1/tasks", content=iter([b" " * 2**20] * 3), headers=JSON)
    assert answer.json()["code"] == "TOO_LARGE"


def test_the_docs_explain_every_code():
    page = (Path(__file__).parents[2] / "docs/errors.md").read_text()
    assert dict(re.findall(r"^\| `(\w+)` \| (\d+) ", page, re.MULTILINE)) == {
        code: str(status) for code, status in STATUS.items()
    }


def test_the_description_holds_the_api_alone(client):
    described = yaml.safe_load(client.get("/openapi.yaml").text)
    assert "/v1/tasks/{task_id}/logs/stream" in described["paths"]
    assert all(path.startswith(("/v1/", "/health", "/metrics")) for path in described["paths"])
    assert "HTTPValidationError" not in described["components"]["schemas"]


@on_postgresql
def test_a_lost_connection_is_made_again(client, database_url):
    task_id = submitted(client)
    others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with psycopg.connect(database_url) as admin:
        assert admin.execute(f"SELECT pg_terminate_backend(pid, 9000) FROM {others}").fetchall()
    assert client.get(f"/v1/tasks/{task_id}").status_code == 200


def test_a_failing_database_is_a_clear_answer_and_loses_nothing(service, client):
    with service.db.engine.connect() as only:
        only.exec_driver_sql("PRAGMA max_page_count = 1")  # as on a full disk
        for idle in [
            service.db.engine.connect() for _ in range(service.db.engine.pool.checkedin())
        ]:
            idle.detach()
    request = {"repo_url": "https://github.com/acme/shop", "prompt": "x" * 90_000}
    answer = client.post("/v1/tasks", json=request)
    assert (answer.json()["code"], answer.headers["retry-after"]) == ("UNAVAILABLE", "5")
    assert client.get("/v1/tasks/limits").json()["used_this_month"] == 0


@pytest.mark.slow
def test_serve_logs_json_with_no_secret(service, client, serve):
    server = serve("--no-worker")
    server.client(client.token).get("/v1/tasks", params={"repo_url": "canary-7f3a"})
    taken = seatrial(server.log.parent, "serve", "--port", server.url.rpartition(":")[2])
    assert (taken.returncode, "Choose another --port" in taken.stderr) == (2, True)
    output = server.log.read_text()
    (line,) = [json.loads(each) for each in output.splitlines() if each.startswith("{")]
    assert (line["route"], line["status"]) == ("/v1/tasks", 200)
    assert client.token not in output and "canary" not in output


@pytest.mark.slow
def test_a_stopped_server_leaves_all_its_data_in_one_file(service, client, serve, tmp_path):
    service.db.engine.dispose()
    server = serve()
    assert server.client(client.token).post("/v1/tasks/example").status_code == 201
    server.process.terminate()
    assert server.process.wait(60) == 0
    with closing(sqlite3.connect(shutil.copy(service.db.url.database, tmp_path))) as copy:
        assert copy.execute("SELECT count(*) FROM tasks").fetchone() == (1,)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"aproval_minutes": 1}, "Did you mean `approval_minutes`"),
        ({"default_plan": "gold"}, "no plan named gold"),
        ({"public_url": "example.com"}, "public_url"),
    ],
)
def test_wrong_settings_are_named(tmp_path, table, said):
    configure(server=table)
    done = seatrial(tmp_path, "serve", "--port", 0)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
