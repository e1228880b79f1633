import pytest

from seatrial.core.config import Settings
from seatrial.publish.judging import OWN_FAULT, OWN_SETTINGS, judge_change
from seatrial.repo.repository import open_repository
from tests.helpers import commit, git, write

pytestmark = pytest.mark.needs("bwrap")
PROJECT = {"requirements.txt": "", "lib.py": "ONE = 1\n"}
BROKEN = PROJECT | {"seatrial.toml": 'install = "false"\n'}
NARROW = 'test = "python -m unittest tests.few"\n'


@pytest.fixture
def judged(checkout):
    async def judge(before, after, *, accept=False):
        root = commit(write(checkout(before), after))
        async with open_repository(root) as repo:
            sides = repo, await repo.at("HEAD~1"), await repo.at(), Settings()
            receipt = await judge_change(*sides, (), "")
            ids = [each.id for each in receipt.findings]
            return await judge_change(*sides, ids, "") if accept else receipt

    return judge


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"seatrial.toml": NARROW}),
        ({}, {"Seatrial.TOML": NARROW}),
        ({}, {"pyproject.toml": f"[tool.seatrial]\n{NARROW}"}),
        ({"seatrial.toml": NARROW}, {"seatrial.toml": None}),
    ],
)
async def test_the_settings_of_later_checks_need_a_decision(judged, before, after):
    receipt = await judged(PROJECT | before, after)
    assert (receipt.verdict, receipt.findings[0].file) == ("needs-decision", *after)


@pytest.mark.parametrize("settings", ["[broken", "[folders.nowhere]\ntest = 'true'"])
async def test_settings_that_would_fail_every_later_check_cannot_be_accepted(judged, settings):
    receipt = await judged(PROJECT, {"seatrial.toml": settings}, accept=True)
    assert receipt.verdict == "cannot-test"


@pytest.mark.slow
@pytest.mark.parametrize("before", [BROKEN, PROJECT | {"seatrial.toml": "[broken"}])
async def test_broken_settings_can_be_mended(judged, before):
    receipt = await judged(before, {"seatrial.toml": "test_seconds = 9\n"}, accept=True)
    assert (receipt.verdict, OWN_SETTINGS in receipt.notes) == ("unproven", True)


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"README.md": "Old"}, {"README.md": "New"}, "unproven"),
        (
            {"README.md": "Old"},
            {"README.md": "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"},
            "rejected",
        ),
        (BROKEN, {"README.md": "New"}, "unproven"),
        (BROKEN, {"README.md": "New", "lib.py": "ONE = 2\n"}, "cannot-test"),
    ],
)
async def test_only_docs_pass_where_nothing_can_be_tested(judged, before, after, verdict):
    assert (await judged(before, after)).verdict == verdict


@pytest.mark.slow
async def test_a_change_that_breaks_the_install_is_told_that_the_base_works(judged):
    receipt = await judged(PROJECT, {"requirements.txt": "./nowhere\n"})
    assert (receipt.verdict, receipt.findings[0].todo) == ("cannot-test", OWN_FAULT)


async def test_a_submodule_that_is_not_here_cannot_move_unseen(checkout):
    root = checkout(PROJECT)
    for pin in "12":
        git(root, "update-index", "--add", "--cacheinfo", f"160000,{pin * 40},vendor")
        git(root, "commit", "-qm", "Pin")
    async with open_repository(root) as repo:
        sides = await repo.at("HEAD~1"), await repo.at()
        receipt = await judge_change(repo, *sides, Settings(), (), "")
    assert (receipt.verdict, receipt.findings[0].file) == ("cannot-test", "vendor")
