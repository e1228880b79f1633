import stat

import pytest

from seatrial.core.errors import CannotRun, UsageError
from seatrial.server.database import Database
from seatrial.server.vault import Vault, open_vault


def test_a_credential_opens_only_for_its_owner_and_under_its_key():
    vault = Vault("k" * 32)
    sealed = vault.seal("canary-7f3a", "github ada")
    assert b"canary" not in sealed
    assert sealed != vault.seal("canary-7f3a", "github ada")
    assert vault.unseal(sealed, "github ada") == "canary-7f3a"
    for other, label in ((vault, "github bo"), (Vault("j" * 32), "github ada")):
        with pytest.raises(CannotRun):
            other.unseal(sealed, label)


def test_sqlite_keeps_a_private_key_beside_it(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/a b/x.db")
    assert open_vault("", database) == open_vault("", database)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("a b/*")} == {0o600}


def test_postgresql_needs_a_key():
    with pytest.raises(UsageError, match="SEATRIAL_SECRET_KEY"):
        open_vault("", Database("postgresql://127.0.0.1/never-opened"))
