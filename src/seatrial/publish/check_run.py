"""The proof as a required check: which verdicts pass, and what the check says."""

from dataclasses import dataclass, replace
from typing import Literal

from seatrial.core.errors import SeatrialError
from seatrial.core.markdown import fence
from seatrial.core.text import clip
from seatrial.proof.findings import FINAL
from seatrial.proof.markdown import markdown
from seatrial.publish.acceptance import command
from seatrial.publish.candidate import Judgement

LONGEST_SUMMARY = 16_000
"""In characters of up to four bytes, as GitHub takes 65,535 bytes."""
RECEIPT_SHARE = 14_000
MOST_OFFERED = 20
NEEDS_PROOF = "This check requires `proven`: add a test that fails without the change."
REPORT_ONLY = "This check only reports. Otherwise it would have failed."

Conclusion = Literal["success", "failure", "neutral"]


@dataclass(frozen=True)
class Policy:
    require_proven: bool = False
    report_only: bool = False


@dataclass(frozen=True)
class CheckRun:
    conclusion: Conclusion
    """GitHub lets `neutral` satisfy a required check."""
    title: str
    summary: str


def conclude(judgement: Judgement, policy: Policy) -> CheckRun:
    receipt = judgement.receipt
    unproven, title = receipt.verdict == "unproven", receipt.summary[0]
    text = markdown(receipt, RECEIPT_SHARE)
    if receipt.verdict == "proven" or (unproven and not policy.require_proven):
        return passing(title, text)
    # A change that edits its own check may be the one that turned report-only on.
    policy = replace(policy, report_only=False) if judgement.edits_check else policy
    return failing(policy, title, text, NEEDS_PROOF if unproven else _offer(judgement))


def not_run(error: SeatrialError, policy: Policy) -> CheckRun:
    """The check of work that ended with no answer."""
    title = "Seatrial could not run."
    return failing(policy, title, f"**{title}**", fence(clip(str(error))))


def passing(title: str, *parts: str) -> CheckRun:
    return _check_run("success", title, *parts)


def failing(policy: Policy, title: str, *parts: str) -> CheckRun:
    if policy.report_only:
        return _check_run("neutral", title, REPORT_ONLY, *parts)
    return _check_run("failure", title, *parts)


def _check_run(conclusion: Conclusion, title: str, *parts: str) -> CheckRun:
    summary = "\n\n".join(part.strip() for part in parts if part)
    return CheckRun(conclusion, title, clip(summary, LONGEST_SUMMARY))


def _offer(judgement: Judgement) -> str:
    ids = [each.id for each in judgement.receipt.open_findings if each.kind not in FINAL]
    if not ids:
        return ""
    return (
        "#### To accept findings\n\nSomeone with write access comments this on the pull request, "
        "with the findings that they agree to. It holds for this commit only. "
        "If the check does not start again by itself, re-run it.\n\n"
        + fence(command(ids[:MOST_OFFERED], judgement.head))
    )
