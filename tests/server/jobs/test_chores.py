from dataclasses import replace

from seatrial.core import cache
from seatrial.server.jobs.chores import tidy_disk


async def test_idle_accounts_caches_go_when_all_together_are_too_large(
    service, monkeypatch, tmp_path
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    small = replace(service, settings=replace(service.settings, cache_gb=1500 / 1e9))
    async with cache.entry("accounts", "busy") as busy:
        async with cache.entry("accounts", "idle") as idle:
            for folder in (busy, idle):
                (folder / "clone").write_bytes(bytes(1000))
        tidy_disk(service)
        assert idle.exists()
        tidy_disk(small)
        assert (busy.exists(), idle.exists()) == (True, False)
