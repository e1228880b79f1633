import pytest

from seatrial.core.errors import UsageError
from seatrial.core.paths import config_file
from seatrial.server.service import open_service
from tests.server.harness import configure, on_postgresql


def test_settings_as_people_save_them(monkeypatch):
    lines = [
        "\ufeff[server]",
        'allow_private = ["Git.Internal", "[::1]:80", "fd00::/8", "::1", "/srv/my repos"]',
        'github.site = "HTTPS://GitHub.Example.com/"',
    ]
    configure()
    config_file().write_bytes("\r\n".join(lines).encode())
    monkeypatch.setenv("SEATRIAL_PUBLIC_URL", "https://Seatrial.example.com/\r")
    monkeypatch.setenv("SEATRIAL_SECRET_KEY", f"{'k' * 32}\r")
    service = open_service()
    service.db.engine.dispose()
    assert service.server.github.site == "https://github.example.com"
    assert service.server.public_url == "https://seatrial.example.com"
    assert service.vault.secret == "k" * 32


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"allow_private": ["10.0.0.0/99"]}, "allow_private"),
        ({"allow_private": ["https://git.internal"]}, "allow_private"),
        ({"allow_private": ["~/repos"]}, "allow_private"),
        ({"github": {"site": "https://example.com/acme"}}, "github.site"),
        ({"database_url": "sqlite://"}, "address cannot be read"),
        ({"database_url": "postgresql://me:pass@word@127.0.0.1/x"}, "%40"),
    ],
)
def test_a_setting_that_could_never_work_is_refused_at_the_start(table, said):
    configure(server=table)
    with pytest.raises(UsageError, match=said):
        open_service()


@on_postgresql
def test_the_options_of_a_database_address_are_kept(database_url):
    address = f"{database_url}?options=-c%20statement_timeout%3D77s"
    configure(server={"database_url": address, "secret_key": "k" * 32})
    engine = open_service().db.engine
    with engine.connect() as connection:
        assert connection.exec_driver_sql("SHOW statement_timeout").scalar() == "77s"
    engine.dispose()
