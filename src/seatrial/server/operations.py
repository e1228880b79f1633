"""What an operator's tools ask: health and metrics."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from seatrial.server.accounts.caller import Admin
from seatrial.server.errors import Refusal
from seatrial.server.jobs.tables import alive
from seatrial.server.service import Serving

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    workers: int


@router.get("/health")
def check_health(service: Serving) -> Health:
    """503 unless the database answers and a live worker has a sandbox. It needs no token."""
    with service.db.read() as db:
        workers = alive(db)
    if not workers:
        raise Refusal("UNAVAILABLE", "No worker is running.", "Start `seatrial worker`.")
    if not (ready := [worker for worker in workers if worker.sandbox]):
        hint = "Run `seatrial doctor` where the workers run, and see that their disks have room."
        raise Refusal("UNAVAILABLE", "No worker has a sandbox.", hint)
    return Health(workers=len(ready))


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def read_metrics(request: Request, _: Admin) -> Response:
    """For Prometheus, with an admin's token, which may be read-only."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
