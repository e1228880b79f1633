"""A cache whose files were cut short, overwritten or deleted gives the answers of an empty one."""

import random
from pathlib import Path

import pytest

from seatrial.check.request import Request
from seatrial.check.run import check
from seatrial.core import cache
from seatrial.core.config import load_settings
from seatrial.proof.request import find_change, prove_change
from seatrial.repo.repository import open_repository
from seatrial.sandbox.backends import choose_sandbox
from tests.faults.changes import BREAKING, HONEST, SOURCE
from tests.fix.project import TESTS
from tests.helpers import commit, git, write

HARMS = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "garbage": lambda path: path.write_bytes(random.Random(0).randbytes(path.stat().st_size + 1)),
    "missing": Path.unlink,
}
harms = pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)


def damage(folder, pattern, harm):
    files = [path for path in folder.glob(pattern) if path.is_file() and not path.is_symlink()]
    assert files, pattern
    for path in files:
        data, mode = path.read_bytes(), path.stat().st_mode
        path.unlink()  # it may be a hard link
        path.write_bytes(data)
        path.chmod(mode | 0o200)
        harm(path)


async def prove(root, change, **settings):
    async with open_repository(write(root, change)) as repo:
        return await prove_change(repo, *await find_change(repo), load_settings(**settings))


@pytest.mark.slow
async def test_a_damaged_environment_changes_no_verdict(root, own_cache):
    assert (await prove(root, HONEST)).verdict == "proven"
    patterns = "workspace/maths.py", f"workspace/{TESTS}", "home/**/_pytest/main.py"
    for pattern, harm in zip(patterns, HARMS.values(), strict=True):
        damage(own_cache, f"environments/*/{pattern}", harm)
        damage(own_cache, "environments/*/results/*", Path.unlink)
        receipt = await prove(root, HONEST)
        assert (receipt.verdict, receipt.tests.before.passed) == ("proven", 2), pattern


@pytest.mark.slow
@harms
async def test_damaged_records_and_copies_change_no_verdict(root, own_cache, harm):
    assert (await prove(root, HONEST, sandbox="local")).verdict == "proven"
    for patterns in (["results/*", "copies/*/stamps", "copies/*/*/*.py"], ["installed.json"]):
        for pattern in patterns:
            damage(own_cache, f"environments/*/{pattern}", harm)
        receipt = await prove(root, BREAKING, sandbox="local")
        assert [each.kind for each in receipt.findings] == ["test-broken"], patterns


@harms
async def test_damaged_bookkeeping_is_made_again(own_cache, harm):
    async def fill(folder):
        (folder / "data").write_text("whole")

    for pattern in ("*.json", "things/*/.seal", "things/*/.complete", "things/*.*"):
        for _ in ("before", "after"):
            await choose_sandbox(load_settings())
            async with cache.entry("things", "one", fill, ["data"]) as folder:
                assert (folder / "data").read_text() == "whole"
            assert [folder.name for folder, _ in cache.entries()] == ["one"]
            damage(own_cache, pattern, harm)


@harms
@pytest.mark.parametrize("pattern", ["HEAD", "config", "refs/**/*", "objects/**/*", "**/*"])
async def test_a_damaged_clone_is_fetched_again(root, own_cache, harm, pattern, tmp_path):
    async def source():
        async with open_repository(root.as_uri()) as repo:
            return (await repo.at()).tree.text("maths.py")

    around = git(commit(tmp_path), "for-each-ref")  # as where a home folder is a repository
    assert await source() == SOURCE
    damage(own_cache, f"clones/*/{pattern}", harm)
    assert await source() == SOURCE
    assert git(tmp_path, "for-each-ref") == around


@harms
async def test_a_host_is_never_handed_a_damaged_brief(root, harm):
    async def brief():
        async with open_repository(write(root, HONEST)) as repo:
            outcome = await check(repo, Request(host=True, local=True), load_settings())
        return Path(outcome.delegate[0].brief)

    whole = (path := await brief()).read_bytes()
    harm(path)
    assert (await brief()).read_bytes() == whole
