"""An OpenID provider, a model provider and GitHub's OAuth, each on loopback."""

import hashlib
import json
import secrets
import threading
import time
from base64 import b64decode, urlsafe_b64encode
from functools import cache
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

from tests import github_schemas
from tests.fake_github import FakeGitHub, Handler

CLIENT = {"client_id": "seatrial", "client_secret": "made-up-client-secret"}
MODEL_KEY = "canary-model-key-made-up"
JSON = {"Content-Type": "application/json"}


@cache
def signing_key(name="the provider's"):
    return RSAKey.generate_key(2048, {"kid": "1"})


class Codes:
    """RFC 6749's authorization codes, bound by RFC 7636's S256."""

    def __init__(self):
        self.asked, self.open, self.error = None, {}, None

    def authorize(self, url):
        self.asked = asked = dict(parse_qsl(url.query))
        assert (asked["client_id"], asked["code_challenge_method"]) == ("seatrial", "S256")
        self.open[code := secrets.token_hex(8)] = asked
        back = {"error": self.error} if self.error else {"code": code}
        target = f"{asked['redirect_uri']}?{urlencode(back | {'state': asked['state']})}"
        return 302, b"", {"Location": target}

    def redeem(self, form):
        asked = self.open.pop(form["code"], None)
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        proof = urlsafe_b64encode(digest).rstrip(b"=").decode(), form["redirect_uri"]
        assert 43 <= len(form["code_verifier"]) <= 128
        return (
            asked if asked and proof == (asked["code_challenge"], asked["redirect_uri"]) else None
        )


class Fake:
    def __enter__(self):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.github, self.url = self, f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class FakeOidc(Fake):
    """Signs in whoever `claims` describes. `userinfo` and `metadata` add to those answers."""

    def __init__(self):
        self.codes, self.claims, self.userinfo, self.metadata = Codes(), {}, {}, {}
        self.signer, self.down = "the provider's", False

    @property
    def issuer(self):
        """Another site than the service's, as a browser sees it."""
        return self.url.replace("127.0.0.1", "localhost")

    def answer(self, method, target, headers, data):
        if self.down:
            return 502, b"<html>Bad gateway</html>", {}
        match method, (url := urlsplit(target)).path:
            case "GET", "/.well-known/openid-configuration":
                names = "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"
                found = {name: f"{self.issuer}/{name.partition('_')[0]}" for name in names}
                return 200, found | {"issuer": self.issuer} | self.metadata, JSON
            case "GET", "/authorization":
                return self.codes.authorize(url)
            case "GET", "/jwks":
                return 200, {"keys": [signing_key("the provider's").as_dict(private=False)]}, JSON
            case "GET", "/userinfo" if headers["Authorization"] == "Bearer access":
                return 200, {"sub": self.claims["sub"]} | self.userinfo, JSON
            case "POST", "/token":
                return self.token(dict(parse_qsl(data.decode())), headers)
        return 404, b"", {}

    def token(self, form, headers):
        if self.metadata.get("token_endpoint_auth_methods_supported") == ["client_secret_post"]:
            client = f"{form.get('client_id')}:{form.get('client_secret')}"
        else:
            client = b64decode(headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if client != ":".join(CLIENT.values()):
            return 401, {"error": "invalid_client"}, JSON
        if not (asked := self.codes.redeem(form)):
            return 400, {"error": "invalid_grant"}, JSON
        moment = int(time.time())
        claims = {"iss": self.issuer, "aud": "seatrial", "iat": moment, "exp": moment + 600}
        claims |= {"nonce": asked["nonce"]} | self.claims
        claims = {name: value for name, value in claims.items() if value is not None}
        signed = jwt.encode({"alg": "RS256", "kid": "1"}, claims, signing_key(self.signer))
        return 200, {"access_token": "access", "token_type": "Bearer", "id_token": signed}, JSON


class FakeModels(Fake):
    """Anthropic's list under /anthropic, and OpenAI's under /v1. A refusal repeats the key."""

    def __init__(self):
        self.requests, self.instead = [], None

    def answer(self, method, target, headers, data):
        self.requests.append(f"{method} {target}")
        if self.instead:
            return self.instead() if callable(self.instead) else self.instead
        match urlsplit(target).path:
            case "/anthropic/v1/models" if headers["anthropic-version"] == "2023-06-01":
                key = headers["x-api-key"]
                listed = {"data": [{"type": "model", "id": "large"}], "has_more": False}
            case "/v1/models":
                key = headers["Authorization"].removeprefix("Bearer ")
                listed = {"object": "list", "data": [{"object": "model", "id": "large"}]}
            case _:
                return 404, b"Its own words", {}
        if key != MODEL_KEY:
            return 401, {"error": {"message": f"Its own words: {key} is wrong"}}, JSON
        return 200, listed, JSON


class OAuthGitHub(FakeGitHub):
    """As GitHub does, it reports errors with status 200, and answers JSON only when asked to."""

    def __init__(self, folder):
        super().__init__(folder)
        self.codes, self.scope, self.expires_in = Codes(), "read:user,repo", None
        self.person, self.refresh_tokens = {"login": "octo", "id": 5_000_000_000}, {}

    def act(self, method, url, headers, data):
        match method, url.path:
            case "GET", "/login/oauth/authorize":
                return self.codes.authorize(url)
            case "POST", "/login/oauth/access_token":
                granted = self.grant(dict(parse_qsl(data.decode())))
                if headers["Accept"] == "application/json":
                    return 200, json.dumps(granted).encode(), JSON
                return 200, urlencode(granted).encode(), {}
            case "DELETE", "/api/v3/applications/seatrial/token":
                client = b64decode(headers["Authorization"].removeprefix("Basic ")).decode()
                assert client == ":".join(CLIENT.values())
                known = self.tokens.pop(json.loads(data)["access_token"], None)
                return (204, b"", {}) if known else (404, {"message": "Not Found"}, JSON)
            case "GET", "/api/v3/user" if self.user(headers):
                schema = {"$ref": "#/components/schemas/public-user"}
                return 200, github_schemas._filled(schema, self.person), JSON
        return super().act(method, url, headers, data)

    def grant(self, form):
        if {name: form.get(name) for name in CLIENT} != CLIENT:
            return {"error": "incorrect_client_credentials"}
        if form["grant_type"] == "refresh_token":
            if not (old := self.refresh_tokens.pop(form["refresh_token"], None)):
                return {"error": "bad_refresh_token"}
            del self.tokens[old]
        elif not self.codes.redeem(form):
            return {"error": "bad_verification_code"}
        self.tokens[token := f"canary-access-{secrets.token_hex(8)}"] = self.person["login"]
        granted = {"access_token": token, "scope": self.scope, "token_type": "bearer"}
        if self.expires_in:
            self.refresh_tokens[refresh := f"canary-refresh-{secrets.token_hex(8)}"] = token
            granted |= {"expires_in": self.expires_in, "refresh_token": refresh}
        return granted
