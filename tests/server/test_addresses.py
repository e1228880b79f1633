"""Nothing here connects anywhere, and names are looked up in a table."""

import socket

import pytest

from seatrial.server.addresses import resolve, screen, screen_repository
from seatrial.server.errors import Refusal


@pytest.mark.parametrize(
    "address",
    [
        *("https://localhost/", "https://a.LOCALHOST./", "https://127.0.0.1", "https://0.0.0.0"),
        *("https://10.1.2.3", "https://100.64.0.9", "https://[::1]", "https://[fe80::9]"),
        *("https://[::ffff:10.1.2.3]", "https://[64:ff9b::a01:203]", "https://[2002:a01:203::]"),
        *("http://example.com", "ssh://example.com/a", "git@example.com:a/b", "ext::sh -c id"),
        *("https://me:word@example.com", "https://", "https://example.com:99999", "https://a\nb"),
        *("", "-x", "../repo", "file://host/share"),
    ],
)
def test_only_public_https_addresses_pass(address):
    with pytest.raises(Refusal) as refusal:
        screen_repository(address, ())
    assert refusal.value.code == "ADDRESS_REFUSED"


def test_the_operator_allows_a_host_a_port_or_a_network():
    allowed = ("Git.Corp.test", "127.0.0.1:8080", "10.1.0.0/16")
    for address in ("http://git.corp.test:81/a", "http://127.0.0.1:8080", "http://10.1.2.3"):
        assert str(screen(address, allowed)) == address
    for address in ("http://127.0.0.1:8081", "https://10.2.0.1", "http://git.corp.test.x.test"):
        with pytest.raises(Refusal):
            screen(address, allowed)


def test_a_name_with_any_private_address_is_refused(monkeypatch):
    found = [(0, 0, 0, "", ("10.1.2.3", 0)), (0, 0, 0, "", ("10.9.9.9", 0))]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **options: found)
    with pytest.raises(Refusal, match="own network"):
        resolve("https://hooks.example.com", ("10.1.0.0/16",))
    assert resolve("https://hooks.example.com", ("10.0.0.0/8",)).ips == ("10.1.2.3", "10.9.9.9")


def test_only_an_allowed_folder_is_open(tmp_path):
    allowed = tmp_path / "größe neu"
    allowed.mkdir()
    (allowed / "out").symlink_to(tmp_path)
    inside = (allowed / "shop").as_uri()
    for address in (inside, str(allowed / "shop")):
        assert screen_repository(address, [str(allowed)]) == inside
    for address in (f"{allowed}/../other", f"{allowed}/out/other", f"{inside}/%2e%2e/%2e%2e/other"):
        with pytest.raises(Refusal):
            screen_repository(address, [str(allowed)])
