"""The dashboard's pages, under one router."""

from fastapi import APIRouter

from seatrial.server.pages import account, assets, home, memory, new_task, task, webhooks

router = APIRouter(include_in_schema=False)
for part in (assets, home, new_task, task, memory, account, webhooks):
    router.include_router(part.router)
