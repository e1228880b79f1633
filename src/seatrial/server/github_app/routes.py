"""All that the App adds to the web application."""

from fastapi import APIRouter

from seatrial.server.github_app import admin, inbox, repositories

router = APIRouter()
for part in (inbox, admin, repositories):
    router.include_router(part.router)
