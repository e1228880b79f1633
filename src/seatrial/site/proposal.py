"""A site as a pull request."""

from seatrial.proof.receipt import Receipt, Subject
from seatrial.publish.proposal import Part, Proposal
from seatrial.repo.change import Change
from seatrial.repo.repository import Snapshot
from seatrial.site.make import Made

SUMMARY = (
    "Unproven: the site passed its own checks, and the repository's tests were not run.",
    "A model wrote its text. The terms and the privacy policy are drafts.",
)


def proposal_of(made: Made, base: Snapshot, change: Change, key: str) -> Proposal:
    subject = Subject(base.label, base.commit, change.base.id, change.head.id, change.paths)
    receipt = Receipt("unproven", subject, SUMMARY, sandbox="none", enforced=("no code ran",))
    checks = (f"{each.name}: {each.summary}" for each in made.receipt.checks)
    blanks = (f"{each.page}: {each.text}" for each in made.receipt.placeholders)
    parts = Part("Checks", "\n".join(checks)), Part("To fill in", "\n".join(blanks))
    return Proposal(key, f"Add a site for {made.order.brand}", change.patch, receipt, parts)
