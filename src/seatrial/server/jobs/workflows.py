"""Each turn as a DBOS workflow, and the recovery of those whose worker has died."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowSerializationFormat
from sqlalchemy import delete, select

from seatrial.server.database import Database, locked, now
from seatrial.server.jobs.tables import SILENCE, Worker, alive
from seatrial.server.service import Service
from seatrial.server.tasks import lifecycle
from seatrial.server.tasks.tables import Task

VERSION = "1"
"""DBOS would derive it from the source, and strand the pending workflows at each upgrade."""
LIVE = ["PENDING", "ENQUEUED"]
OVER = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
KEPT = timedelta(hours=1)
Start = Callable[[UUID, int], None]
logger = logging.getLogger(__name__)


def _name(task_id: UUID, turn: int) -> str:
    return f"{task_id}/{turn}"


@contextmanager
def launched(service: Service, worker_id: str, take_turn: Start) -> Iterator[Start]:
    """Gives the function that starts a turn's workflow here."""
    system = service.db if not service.db.is_sqlite else _beside(service.db)
    # With a handler of its own in place, DBOS leaves its lines to the service's log.
    logging.getLogger("dbos").addHandler(logging.NullHandler())
    DBOS(
        config={
            "name": "seatrial",
            "application_version": VERSION,
            "executor_id": worker_id,
            "system_database_url": system.url.render_as_string(hide_password=False),
            "system_database_engine": system.engine,
            "serializer": DBOSPortableJSONSerializer(),
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.workflow(name="turn", serialization_type=WorkflowSerializationFormat.PORTABLE)
    def workflow(task_id: str, turn: int) -> None:
        DBOS.run_step({"name": "step"}, take_turn, UUID(task_id), turn)

    def start(task_id: UUID, turn: int) -> None:
        with SetWorkflowID(_name(task_id, turn)):
            DBOS.start_workflow(workflow, str(task_id), turn)

    try:
        DBOS.launch()
        yield start
    finally:
        DBOS.destroy(destroy_registry=True)


def _beside(db: Database) -> Database:
    """A file of its own, so that DBOS's writes never wait for the service's. It gets WAL too."""
    return Database(f"sqlite:///{db.url.database}.workflows")


def recover(service: Service) -> None:
    """Have the workflows of silent workers resumed. DBOS itself never does that for a peer."""
    pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
    with service.db.read() as db:
        living = {worker.id for worker in alive(db)}
    if dead := sorted({each.executor_id or "" for each in pending} - living):
        logger.warning("Resuming the tasks of workers that died.", extra={"workers": dead})
        DBOS.recover_workflows(dead)
    _requeue_strays(service)


def _requeue_strays(service: Service) -> None:
    """Running tasks that have no workflow: its worker died before starting it, or it was lost."""
    old = Task.status == "running", Task.taken_at < now() - SILENCE
    with service.db.read() as db:
        turns = {_name(*row): row for row in db.execute(select(Task.id, Task.turn).where(*old))}
    live = turns and DBOS.list_workflows(workflow_ids=list(turns), status=LIVE, load_input=False)
    for name in turns.keys() - {each.workflow_id for each in live or ()}:
        task_id, turn = turns[name]
        with service.db.write() as db:
            task = locked(db, Task, task_id)
            if task and (task.status, task.turn) == ("running", turn):
                lifecycle.enqueue(task, task.step)


def forget_finished(service: Service) -> None:
    """The task's row holds all that a workflow did."""
    before = (now() - KEPT).isoformat()
    while old := DBOS.list_workflows(status=OVER, end_time=before, limit=500, load_input=False):
        DBOS.delete_workflows([each.workflow_id for each in old])
    with service.db.write() as db:
        db.execute(delete(Worker).where(Worker.seen_at < now() - KEPT))
