"""The credentials of one account's job."""

import asyncio
import os
import re

from seatrial.github.token import TokenSource
from seatrial.server.accounts import unseal
from seatrial.server.accounts.tables import Account
from seatrial.server.errors import Refusal
from seatrial.server.github_app.tokens import team_token
from seatrial.server.jobs.messages import ModelAccess
from seatrial.server.service import Service

OWN_KEY = "Save your own under Settings, Model key"


def token_source(
    service: Service, account: Account, repo_url: str | None, *, write: bool = False
) -> TokenSource:
    """A person's token, or a team's for that one repository. No other site is given either."""

    async def source(site: str) -> str | None:
        if site != service.server.github.site:
            return None
        if account.team:
            return await team_token(service, account.id, repo_url or "", write=write)(site)
        return await asyncio.to_thread(unseal.github_token, service, account.id)

    return source


def model_access(service: Service, account: Account) -> ModelAccess:
    """The account's own model, or else the operator's. The two never mix."""
    settings, plan = service.settings, account.plan
    if own := unseal.own_model(service, account.id):
        return ModelAccess(own.model, None, own=(own.base_url, own.key))
    if plan.own_key_required:
        message = f"The {plan.name} plan needs your own model key."
        raise Refusal("OWN_KEY_REQUIRED", message, f"{OWN_KEY}.")
    if not settings.model:
        hint = f"{OWN_KEY}, or have the operator set SEATRIAL_MODEL for the workers."
        raise Refusal("OWN_KEY_REQUIRED", "This service has no model set up.", hint)
    names = filter(None, (settings.model, settings.strong_model))
    providers = tuple(re.split("[-:/]", name)[0].upper() + "_" for name in names)
    variables = {name: value for name, value in os.environ.items() if name.startswith(providers)}
    return ModelAccess(settings.model, settings.strong_model, variables)
