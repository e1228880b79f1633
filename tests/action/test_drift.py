import pytest

from tests.action.runner import ROOT, run_action
from tests.helpers import write
from tests.publish.test_doors import PAGES

ADVISORY = ROOT / "src/seatrial/drift/advisories/notion-archived-to-in-trash.toml"


@pytest.fixture
def hosted(github, checkout):
    return github.host(checkout({"requirements.txt": "", "pages.py": PAGES}), private=True)


def test_a_scan_lists_affected_calls_and_fails(github, hosted, tmp_path):
    own = ADVISORY.read_text().replace(ADVISORY.stem, "our-own")
    workspace = write(tmp_path / "work", {"our advisories/our-own.toml": own})
    done = run_action(hosted, "schedule", {}, {"advisories": "our advisories"}, workspace=workspace)
    assert (done.code, github.writes) == (1, []), done.log
    assert done.commands[0][2] == "Drift: 2 call sites, 2 affected."
    assert all(words in done.summary for words in ("`our-own`", "`pages.py:6`: affected"))


@pytest.mark.slow
@pytest.mark.needs("bwrap")
def test_a_repair_becomes_one_pull_request_and_then_the_scan_passes(hosted):
    for _ in range(2):
        done = run_action(hosted, "schedule", {}, {"open-pull-requests": "true"})
        assert done.code == 0, done.log
    [pull] = hosted.pulls
    assert (done.outputs["pr-url"], pull.draft) == (pull.url, True)
    assert "in_trash" in pull.file("pages.py")
    pull.merge()
    assert run_action(hosted, "workflow_dispatch", {}).code == 0
