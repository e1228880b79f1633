"""Single sign-on: OpenID Connect's code flow, with any provider that offers discovery."""

from collections.abc import Mapping
from typing import Any

from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client

from seatrial.server.accounts.oauth import WAIT_SECONDS, Trip, answered
from seatrial.server.accounts.people import Visitor, folded
from seatrial.server.errors import Refusal
from seatrial.server.service import Service

CALLBACK = "/sign-in/callback"
PROVIDER = "The sign-in provider"


class _Client(OAuth2Mixin[Any], OpenIDMixin, BaseApp[Any]):
    client_cls = OAuth2Client


def _discover(service: Service) -> _Client:
    oidc = service.server.oidc
    if not (oidc.issuer and oidc.client_id):
        hint = "Ask the operator to set `issuer` and `client_id` in [server.oidc]."
        raise Refusal("NOT_FOUND", "This server has no single sign-on.", hint)
    client = _Client(
        FrameworkIntegration("oidc"),
        client_id=oidc.client_id,
        client_secret=oidc.client_secret or None,
        server_metadata_url=f"{oidc.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"timeout": WAIT_SECONDS},
    )
    offered = client.load_server_metadata()
    if not all(map(offered.get, ("authorization_endpoint", "token_endpoint", "jwks_uri"))):
        raise ValueError("Its discovery document lacks an endpoint.")
    groups = " groups" if "groups" in offered.get("scopes_supported", ()) else ""
    client.client_kwargs |= {
        "scope": f"openid email profile{groups}",
        "code_challenge_method": "S256",
        "redirect_uri": service.server.public_url + CALLBACK,
    }
    methods = offered.get("token_endpoint_auth_methods_supported", ["client_secret_basic"])
    if oidc.client_secret and "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def consent_url(trip: Trip) -> str:
    values = {name: trip.value(name) for name in ("state", "nonce", "code_verifier")}
    with answered(PROVIDER):
        return str(_discover(trip.service).create_authorization_url(**values)["url"])


def exchange(trip: Trip, code: str) -> Visitor:
    groups_claim = trip.service.server.oidc.groups_claim
    with answered(PROVIDER):
        client = _discover(trip.service)
        token = client.fetch_access_token(code=code, code_verifier=trip.value("code_verifier"))
        if not (signed := client.parse_id_token(token, trip.value("nonce"))):
            raise KeyError("id_token")
        sources: list[Mapping[str, Any]] = [signed]
        complete = _email(signed) and groups_claim in signed
        if not complete and "userinfo_endpoint" in client.server_metadata:
            sources.append(client.userinfo(token=token | {"userinfo": signed}))
    if not (email := next(filter(None, map(_email, sources)), None)):
        message = "The provider has not verified your email address."
        raise Refusal("FORBIDDEN", message, "Verify it there, and sign in again.")
    claims = {**sources[-1], **signed}
    groups = claims.get(groups_claim) or []
    groups = [str(each) for each in groups] if isinstance(groups, list) else [str(groups)]
    name = str(claims.get("name") or email)
    return Visitor(signed["iss"], str(signed["sub"]), email, name, groups)


def _email(claims: Mapping[str, Any]) -> str | None:
    """Cognito vouches with a string, and Microsoft Entra with a claim of its own."""
    vouched = claims.get("email_verified", claims.get("xms_edov")) in (True, "true")
    email = claims.get("email")
    return folded(email) if vouched and isinstance(email, str) and "@" in email else None
