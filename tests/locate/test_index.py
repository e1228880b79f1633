import asyncio

import pytest

from seatrial.core import cache
from seatrial.locate.index import summaries
from seatrial.repo.tree import Tree

FILES = {f"m{number}.py": f"def quota():\n    return {number}\n" for number in range(20)}


@pytest.fixture
async def repo(checkout, opened, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return await opened(checkout(FILES))


@pytest.fixture
def reads(monkeypatch):
    """The paths whose content was read."""
    paths, read = [], Tree.read
    monkeypatch.setattr(Tree, "read", lambda tree, path: paths.append(path) or read(tree, path))
    return paths


async def test_only_new_blobs_are_read(repo, reads):
    tree = (await repo.at()).tree
    before = await summaries(repo, tree)
    moved = {"m1.py": None, "moved.py": tree.read("m1.py"), "m2.py": b"def other(): pass\n"}
    reads.clear()
    after = await summaries(repo, tree.with_files(moved))
    assert reads == ["m2.py"]
    assert "m1.py" not in after
    assert after["moved.py"] == before["m1.py"]
    assert after["m2.py"].chunks[0].name == "other"


async def test_runs_at_once_share_the_work(repo, reads):
    tree = (await repo.at()).tree
    one, two = await asyncio.gather(summaries(repo, tree), summaries(repo, tree))
    assert one == two
    assert sorted(reads) == sorted(FILES)


async def test_a_stopped_run_keeps_what_it_finished(repo, reads):
    tree = (await repo.at()).tree
    run = asyncio.create_task(summaries(repo, tree))
    while len(reads) < 10:
        await asyncio.sleep(0)
    run.cancel()
    await asyncio.wait([run])
    reads.clear()
    assert (await summaries(repo, tree)).keys() == FILES.keys()
    assert len(reads) < len(FILES)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-3], lambda data: data[:30] + b"?!" + data[32:]],
    ids=["emptied", "cut", "changed"],
)
async def test_damage_is_repaired(repo, reads, damage):
    tree = (await repo.at()).tree
    whole = await summaries(repo, tree)
    [(folder, size)] = cache.entries()
    assert size > 0
    for file in folder.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert await summaries(repo, tree) == whole
    reads.clear()
    await summaries(repo, tree)
    assert reads == []


async def test_a_file_of_over_a_megabyte_is_not_even_read(repo, reads):
    tree = (await repo.at()).tree.with_files({"huge.py": b"x = quota\n" * 100_001})
    assert "huge.py" not in await summaries(repo, tree)
    assert "huge.py" not in reads
