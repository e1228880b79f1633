import pytest

from seatrial.server.jobs.merges import PER_ACCOUNT, poll_merges
from tests.fake_github import Fault
from tests.helpers import commit, git
from tests.server.harness import finished, on_both, submitted
from tests.server.jobs.driving import row


@pytest.fixture
def server_table(github):
    return {"github": {"site": github.site}}


@pytest.fixture
def opened(service, client, connect, hosted, root):
    connect(client)

    def open_one():
        git(root, "switch", "-qc", f"topic-{len(hosted.pulls)}")
        pull = hosted.pull_from(commit(root))
        return pull, finished(service, submitted(client), pr_url=pull.url, pr_state="open")

    return open_one


@on_both
def test_polling_finds_merges_and_asks_little(service, github, opened):
    pulls, tasks = zip(*(opened() for _ in range(PER_ACCOUNT + 1)), strict=True)
    pulls[0].merge()
    pulls[1].state = "closed"
    asked = []
    for _ in range(3):
        poll_merges(service)
        asked.append(len(github.requests))
    assert asked == [PER_ACCOUNT, PER_ACCOUNT + 1, PER_ACCOUNT + 1]
    states = [(row(service, each).pr_state, row(service, each).remembered) for each in tasks[:3]]
    assert states == [("merged", True), ("closed", False), ("open", False)]


def test_polling_stops_at_the_rate_limit(service, github, opened):
    opened(), opened()
    github.faults.append(Fault("/pulls/", 429, {"message": "Slow."}, {"Retry-After": "900"}))
    poll_merges(service)
    assert len(github.requests) == 1
