import pytest

from seatrial.core.errors import CannotRun
from seatrial.proof.findings import finding
from seatrial.proof.receipt import Receipt, Subject
from seatrial.publish.acceptance import named_findings
from seatrial.publish.candidate import Judgement
from seatrial.publish.check_run import Policy, conclude, not_run

HEAD = "1a2b3c4d" * 5
POLICIES = Policy(), Policy(require_proven=True), Policy(require_proven=True, report_only=True)


def judged(verdict, *findings, summary=("The verdict.",), **more):
    subject = Subject("main@1234567", "", "", "", ())
    return Judgement(Receipt(verdict, subject, summary, findings=findings), HEAD, **more)


@pytest.mark.parametrize(
    ("verdict", "conclusions"),
    [
        ("proven", ["success", "success", "success"]),
        ("unproven", ["success", "failure", "neutral"]),
        ("needs-decision", ["failure", "failure", "neutral"]),
        ("rejected", ["failure", "failure", "neutral"]),
        ("cannot-test", ["failure", "failure", "neutral"]),
    ],
)
def test_what_passes(verdict, conclusions):
    assert [conclude(judged(verdict), each).conclusion for each in POLICIES] == conclusions


def test_a_change_cannot_make_its_own_check_report_only():
    check = conclude(judged("needs-decision", edits_check=True), Policy(report_only=True))
    assert check.conclusion == "failure"


def test_a_proof_that_did_not_run_fails_and_says_why():
    checks = [not_run(CannotRun("No ``` @sandbox.", "Get one."), each) for each in POLICIES]
    assert [each.conclusion for each in checks] == ["failure", "failure", "neutral"]
    assert "````text\nNo ``` @sandbox.\nGet one.\n````" in checks[0].summary


def test_the_offered_comment_accepts_what_can_be_accepted():
    gone, broken = finding("test-gone", "Gone"), finding("environment", "Broken")
    summary = conclude(judged("rejected", gone, broken), Policy()).summary
    assert named_findings(summary.splitlines()[-2], HEAD) == (gone.id,)


@pytest.mark.parametrize("lines", [1, 5000])
def test_a_summary_fits_in_githubs_bytes(lines):
    findings = [finding("lint", f"{n}{'🙂' * 300}", output="🙂" * 4000) for n in range(500)]
    judgement = judged("rejected", *findings, summary=("Rejected.", *["🙂" * 20] * lines))
    summary = conclude(judgement, Policy()).summary
    assert len(summary.encode()) <= 65_535
    assert "Rejected." in summary[:20]
    assert named_findings(summary.splitlines()[-2], HEAD)
