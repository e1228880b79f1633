"""Credentials at rest: AES-256-GCM, each bound to its owner and its purpose."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from seatrial.core.errors import CannotRun, UsageError
from seatrial.server.database import Database

SHORTEST_KEY = 32
NONCE = 12


@dataclass(frozen=True)
class Vault:
    secret: str = field(repr=False)

    def key(self, purpose: str) -> bytes:
        """32 bytes that serve one purpose alone."""
        return HKDF(SHA256(), 32, salt=None, info=purpose.encode()).derive(self.secret.encode())

    def seal(self, text: str, label: str) -> bytes:
        """`label` says whose it is and what for, so that a copy in another row does not open."""
        nonce = os.urandom(NONCE)
        return nonce + AESGCM(self.key("vault")).encrypt(nonce, text.encode(), label.encode())

    def unseal(self, sealed: bytes, label: str) -> str:
        cipher = AESGCM(self.key("vault"))
        try:
            return cipher.decrypt(sealed[:NONCE], sealed[NONCE:], label.encode()).decode()
        except InvalidTag:
            hint = "Restore the SEATRIAL_SECRET_KEY that it was saved under, or save it again."
            raise CannotRun("A stored credential cannot be decrypted.", hint) from None


def open_vault(secret: str, database: Database) -> Vault:
    if not secret and database.is_sqlite:
        secret = _kept(Path(f"{database.url.database}.key"), database)
    if len(secret) < SHORTEST_KEY:
        hint = "Make one with `openssl rand -hex 32`, and give the same to every process."
        raise UsageError(f"SEATRIAL_SECRET_KEY needs {SHORTEST_KEY} characters or more.", hint)
    return Vault(secret)


def _kept(path: Path, database: Database) -> str:
    with database.write():  # two first starts must agree
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_hex(32))
    return path.read_text().strip()
