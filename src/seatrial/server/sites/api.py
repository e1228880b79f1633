"""The API of a scaffold task's site."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from seatrial.server.sites.actions import Owning
from seatrial.server.tasks.views import TaskSummary

router = APIRouter(prefix="/v1/tasks/{task_id}/site", tags=["Sites"])


class NewRepository(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(max_length=100)
    private: bool = Field(True, strict=True)


@router.get("", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_site(owning: Owning) -> Response:
    """The site's files, with what it needs to rebuild."""
    name, data = owning.archive()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, headers=headers, media_type="application/zip")


@router.delete("")
def take_site_down(owning: Owning) -> TaskSummary:
    """Its files are kept until the task is deleted."""
    return TaskSummary.model_validate(owning.set_live(live=False))


@router.put("")
def put_site_back(owning: Owning) -> TaskSummary:
    return TaskSummary.model_validate(owning.set_live(live=True))


@router.post("/ship", status_code=202)
def ship_site(body: NewRepository, owning: Owning) -> TaskSummary:
    """Push it to a new GitHub repository. Once the task is done again, see `result.repository`."""
    return TaskSummary.model_validate(owning.ship(body.name, private=body.private))
