"""The web application: every router, behind the same guards."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from seatrial.core.errors import SeatrialError
from seatrial.server import operations
from seatrial.server.accounts import routes as accounts
from seatrial.server.errors import Problem
from seatrial.server.failures import Failures, answer
from seatrial.server.github_app import routes as github_app
from seatrial.server.guards import Guards
from seatrial.server.metrics import Metrics, Observed
from seatrial.server.pages import routes as pages
from seatrial.server.reference import routes as reference
from seatrial.server.service import Service
from seatrial.server.sites import routes as sites
from seatrial.server.slow_routes import new_turns
from seatrial.server.tasks import routes as tasks
from seatrial.server.tasks import training
from seatrial.server.tasks.streams import Hub
from seatrial.server.webhooks import routes as webhooks

ROUTERS = [
    tasks.router,
    training.router,
    webhooks.router,
    operations.router,
    reference.router,
    pages.router,
    accounts.router,
    github_app.router,
    sites.router,
]


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="Seatrial",
        summary="An AI engineer that only ships changes it has proven.",
        version=version("seatrial"),
        docs_url=None,
        redoc_url=None,
        responses={"default": {"model": Problem, "description": "Any error"}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.hub = service, Hub(service.db)
    app.state.metrics = Metrics(service, app.state.hub)
    app.state.turns = new_turns()
    for error in (SeatrialError, HTTPException, RequestValidationError):
        app.add_exception_handler(error, answer)
    app.add_middleware(Failures)
    app.add_middleware(Guards, service.server)
    app.add_middleware(Observed, app.state.metrics)
    for router in ROUTERS:
        app.include_router(router)
    return app
