"""The dashboard's pages, under one router."""

from fastapi import APIRouter

from seatrial.server.pages import assets

router = APIRouter(include_in_schema=False)
for part in (assets,):
    router.include_router(part.router)
