"""Every route of this folder."""

from fastapi import APIRouter

from seatrial.server.sites import api, hosting, pages

router = APIRouter()
for each in (api, pages, hosting):
    router.include_router(each.router)
