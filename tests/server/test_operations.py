from prometheus_client.parser import text_string_to_metric_families

from seatrial.server.database import now
from seatrial.server.jobs.tables import SILENCE, Worker
from tests.server.harness import finished, on_both, submitted


def beat(service, name, sandbox, seen_at=None):
    with service.db.write() as db:
        fields = {"host": "h", "pid": 1, "problem": "", "seen_at": seen_at or now()}
        db.add(Worker(id=name, sandbox=sandbox, **fields))


@on_both
def test_health_needs_a_live_worker_with_a_sandbox(service, client):
    del client.headers["Authorization"]
    beat(service, "dead", "bubblewrap", now() - SILENCE)
    assert client.get("/health").json()["error"] == "No worker is running."
    beat(service, "bare", None)
    answer = client.get("/health")
    assert (answer.status_code, answer.json()["error"]) == (503, "No worker has a sandbox.")
    beat(service, "ready", "bubblewrap")
    assert client.get("/health").json() == {"workers": 1}


@on_both
def test_an_admin_reads_the_metrics(service, client_for):
    admin, bo = client_for(admin=True, write=False), client_for("bo")
    bo.get(f"/v1/tasks/{submitted(bo)}")
    finished(service, submitted(bo), "failed")
    assert bo.get("/metrics").status_code == 403
    families = text_string_to_metric_families(admin.get("/metrics").text)
    found = {(each.name, *each.labels.values()): each.value for f in families for each in f.samples}
    assert found["seatrial_tasks", "queued"] == found["seatrial_tasks_ended", "failed"] == 1
    assert found["seatrial_request_seconds_count", "GET", "/v1/tasks/{task_id}", "200"] == 1
