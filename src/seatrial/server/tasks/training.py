"""An account's done tasks, as data to train or evaluate on."""

from collections.abc import Iterator

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from seatrial.server.accounts.caller import Caller
from seatrial.server.service import Serving
from seatrial.server.tasks import queries
from seatrial.server.tasks.views import TaskDetail, View

router = APIRouter(prefix="/v1/me/training", tags=["Training"])


class Summary(View):
    tasks: int
    rated: int
    correct: int
    incorrect: int
    average_rating: float | None


class JsonLines(StreamingResponse):
    media_type = "application/jsonl"


@router.get("/summary")
def read_summary(service: Serving, caller: Caller) -> Summary:
    with service.db.read() as db:
        return Summary.model_validate(queries.training_summary(db, caller.account.id))


@router.get("/export.jsonl", response_class=JsonLines)
def export_tasks(service: Serving, caller: Caller) -> JsonLines:
    """Each done task that has a diff, with its receipt and rating, a line each."""

    def lines() -> Iterator[str]:
        for tasks in queries.done_tasks(service.db, caller.account.id):
            yield "".join(
                f"{TaskDetail.model_validate(task).model_dump_json()}\n" for task in tasks
            )

    return JsonLines(lines(), headers={"Content-Disposition": "attachment"})
