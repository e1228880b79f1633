"""/openapi.yaml, and Swagger UI from this server's own files."""

from importlib.resources import files
from typing import Literal

import yaml
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)
Asset = Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png", "start.js"]


@router.get("/openapi.yaml")
def description(request: Request) -> Response:
    text = yaml.safe_dump(request.app.openapi(), sort_keys=False, allow_unicode=True)
    return Response(text, media_type="application/yaml")


@router.get("/docs")
def page() -> FileResponse:
    return FileResponse(str(files(__package__) / "docs.html"))


@router.get("/docs/{name}")
def asset(name: Asset) -> FileResponse:
    folder = files(__package__) if name == "start.js" else files("fastapi_offline") / "static"
    return FileResponse(str(folder / name), headers={"Cache-Control": "max-age=3600"})
