"""The pages of accounts."""

from fastapi import APIRouter

from seatrial.server.accounts import admin_pages, credential_pages, session_pages

router = APIRouter(include_in_schema=False)
router.include_router(session_pages.router)
router.include_router(credential_pages.router)
router.include_router(admin_pages.router)
