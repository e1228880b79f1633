"""The web application: every router, behind the same guards."""

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse

from seatrial.server.errors import Refusal
from seatrial.server.service import Service


def create_app(service: Service) -> FastAPI:
    app = FastAPI(title="Seatrial", docs_url=None, redoc_url=None)
    app.state.service = service

    @app.exception_handler(Refusal)
    def refused(request: Request, error: Refusal) -> JSONResponse:
        return JSONResponse(error.problem.model_dump(), error.status, error.headers)

    for router in ROUTERS:
        app.include_router(router)
    return app


ROUTERS = []
