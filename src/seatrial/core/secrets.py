"""What a secret looks like: one table, for redacting text and for scanning changes."""

import os
import re
from fnmatch import fnmatch
from pathlib import PurePosixPath

MASK = "[redacted]"
SHORTEST_SECRET = 8

TOKENS = {
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)*[\w+/=]{20}[\w\s+/=\\]*",
    "a GitHub token": r"\b(?:gh[pousr]_[\w.-]{30,}|github_pat_\w{22,})",
    "a GitLab token": r"\bglpat-[\w-]{20,}",
    "an AWS access key": r"\b(?:AKIA|ASIA)(?![A-Z0-9]*EXAMPLE)[A-Z0-9]{16}\b",
    "a Google API key": r"\bAIza[\w-]{35}",
    "a model provider's key": r"\bsk-(?=[\w-]{0,80}\d)(?=[\w-]{0,80}[A-Z])[\w-]{24,}",
    "a Stripe key": r"\b(?:[sr]k_live|whsec)_[A-Za-z0-9]{16,}",
    "a Slack token": r"\bxox[abprs]-[\w-]{12,}",
    "a SendGrid key": r"\bSG\.[\w-]{20,}\.[\w-]{30,}",
    "a package registry token": r"\b(?:npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,})",
    "a Seatrial token": r"\bsr_(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-])",
    "a Hugging Face token": r"\bhf_[A-Za-z0-9]{34}\b",
}
_TOKEN = re.compile("|".join(TOKENS.values()))
_MINTED = re.compile(
    r"gh[su]_(?:[A-Za-z0-9]{36}|\d+_[\w.-]{30})[\w.-]*"  # a GitHub App's tokens
    r"|eyJ[\w-]{1,60}\.eyJpc3MiOi[\w-]{1,100}\.[\w-]{340,}"  # its own JWT
    r"|eC1hY2Nlc3MtdG9rZW46[\w+/=]+"  # git's header for any of them: "x-access-token:…"
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]{0,200}:)[^\s/@]{1,1000}(?=@)")
_SECRET_VARIABLE = re.compile(r"(^|_)(TOKEN|SECRET|PASSWORD|PASSWD|(API|ACCESS|PRIVATE)_?KEY)$")
_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass"),
    *(".git-credentials", "*.pem", "*.key", "*.p12", "*.pfx", "*.keystore", "*.tfstate"),
    *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials", "credentials.json"),
    *("secrets.json", "secrets.toml", "secrets.y*ml", "service-account*.json"),
)
_TEMPLATES = (".example", ".sample", ".template", ".dist")

_known: set[str] = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}


def protect(*values: str) -> None:
    """Have `redact` mask these values from now on, whatever they look like."""
    # A worker mints tokens for months, and those are known by their form.
    _known.update(value for value in values if not _MINTED.fullmatch(value))


def redact(text: str) -> str:
    for value in sorted(_known, key=len, reverse=True):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, MASK)
    return _URL_PASSWORD.sub(rf"\1{MASK}", _TOKEN.sub(MASK, _MINTED.sub(MASK, text)))


def token_in(text: str) -> str | None:
    """The kind of the first well-known token in `text`."""
    if not _TOKEN.search(text):
        return None
    return next(kind for kind, pattern in TOKENS.items() if re.search(pattern, text))


def is_secret_file(path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    return not name.endswith(_TEMPLATES) and any(fnmatch(name, glob) for glob in _SECRET_FILES)
