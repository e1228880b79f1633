import shutil

import pytest

from seatrial.core.config import Settings
from seatrial.core.errors import UsageError
from seatrial.github.address import parse_remote
from seatrial.github.client import connect
from seatrial.publish.acceptance import command
from seatrial.publish.candidate import candidate_of, judge
from seatrial.repo.repository import open_repository
from tests.helpers import EXAMPLES, HONEST, commit, git, write

pytestmark = pytest.mark.needs("bwrap")
WORKFLOW = ".github/workflows/seatrial.yml"
DELETES = EXAMPLES / "patches/deletes-a-test.patch"


@pytest.fixture
def root(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    root = shutil.copytree(EXAMPLES / "signup", tmp_path / "signup", ignore=ignore)
    return commit(write(root, {WORKFLOW: "report-only: false\n"}))


@pytest.fixture
def hosted(github, root):
    return github.host(root, writers=("dev", "ada"), private=True)


def propose(hosted, root, patch=None, files=None, branch="topic", **options):
    git(root, "switch", "-qC", branch, "origin/main")
    if patch:
        git(root, "apply", patch)
    return hosted.pull_from(commit(write(root, files or {})), **options)


def land(hosted, root, files):
    git(root, "switch", "-q", "--detach", "origin/main")
    hosted.push(commit(write(root, files)), "main")


async def check(hosted, payload, place=None):
    address = parse_remote(hosted.url)
    async with (
        connect(address.site) as github,
        open_repository(place or hosted.url, github.git_env) as repo,
    ):
        return await judge(github, repo, candidate_of(address, payload), Settings(), WORKFLOW)


async def accepting(hosted, pull):
    """The receipt, once a writer has accepted what the first run found."""
    first = await check(hosted, pull.event())
    assert first.receipt.open_findings
    pull.comment(command([each.id for each in first.receipt.findings], first.head), "ada")
    return (await check(hosted, pull.event())).receipt


async def test_a_forks_main_is_proven_as_it_would_land_even_from_a_shallow_clone(
    hosted, root, tmp_path
):
    pull = propose(hosted, root, HONEST, branch="main", fork=True)
    land(hosted, root, {"NEWS.md": "News"})
    git(tmp_path, "clone", "-q", "--depth=1", hosted.bare.as_uri(), "shallow")
    receipt = (await check(hosted, pull.event(), tmp_path / "shallow")).receipt
    assert receipt.verdict == "proven"
    assert receipt.subject.base_commit == hosted.tip("main")
    assert receipt.subject.files == ("signup/app.py", "tests/test_signup.py")


async def test_an_old_fork_point_or_its_own_settings_do_not_loosen_the_check(hosted, root):
    files = {"signup/limits.py": "MOST = 1\n", "seatrial.toml": 'test = "true"\n'}
    pull = propose(hosted, root, files=files)
    test = """
        import importlib.util

        def test_there_is_no_limit():
            assert not importlib.util.find_spec("signup.limits")
    """
    land(hosted, root, {"tests/test_limits.py": test})
    receipt = await accepting(hosted, pull)
    assert (receipt.verdict, receipt.open_findings[0].kind) == ("rejected", "test-broken")


async def test_the_commit_of_the_event_is_judged_though_the_branch_moved_on(hosted, root):
    pull = propose(hosted, root, DELETES)
    event = pull.event()
    git(root, "revert", "--no-edit", "HEAD")
    hosted.push(root, "topic")
    assert (await check(hosted, event)).receipt.verdict == "rejected"


async def test_an_acceptance_holds_for_its_commit_and_in_the_queue(hosted, root):
    ahead = propose(hosted, root, files={"NEWS.md": "News"}, branch="ahead")
    pull = propose(hosted, root, DELETES)
    first = await check(hosted, pull.event())
    words = command([each.id for each in first.receipt.findings], first.head)
    pull.comment(words, "eve")
    pull.comment(words, "ada")

    parent = ahead.enqueue()["merge_group"]["head_sha"]
    receipt = (await check(hosted, pull.enqueue(parent))).receipt
    assert (receipt.open_findings, receipt.subject.base_commit) == ([], parent)
    assert "NEWS.md" not in receipt.subject.files
    assert receipt.summary[-2:] == (
        f"`ada` accepted {receipt.findings[0].id} for {pull.head[:7]}: {pull.comments[1]['url']}",
        f"{pull.comments[0]['url']} accepts nothing, as its author cannot write here.",
    )

    hosted.push(commit(root, "One more"), "topic")
    assert (await check(hosted, pull.event())).receipt.verdict == "rejected"


async def test_an_edit_of_the_checks_own_workflow_needs_a_decision(hosted, root):
    pull = propose(hosted, root, HONEST, {WORKFLOW: "report-only: true\n"})
    first = await check(hosted, pull.event())
    assert (first.receipt.verdict, first.edits_check) == ("needs-decision", True)
    pull.comment(command([first.receipt.findings[0].id], first.head), "ada")
    second = await check(hosted, pull.event())
    assert (second.receipt.verdict, second.edits_check) == ("proven", False)
    assert not any("no finding" in note for note in second.receipt.notes)


async def test_conflicts_are_named(hosted, root):
    pull = propose(hosted, root, files={"NEWS.md": "Mine"})
    land(hosted, root, {"NEWS.md": "Theirs"})
    with pytest.raises(UsageError, match="conflicts with main@"):
        await check(hosted, pull.event())
