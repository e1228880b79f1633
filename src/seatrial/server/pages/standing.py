"""How a task stands, in a word and a colour. Only a proof gives green, or the word "proven"."""

from dataclasses import dataclass

from seatrial.server.tasks.tables import Task


@dataclass(frozen=True)
class Standing:
    label: str
    tone: str
    icon: str


PROVEN = Standing("Proven", "good", "check")
SUCCESSES = {
    "proven": PROVEN,
    "fixed": PROVEN,
    "partly-fixed": Standing("Partly fixed", "warn", "alert"),
    "scanned": Standing("Scanned", "", "dash"),
    "already-handled": Standing("Nothing to fix", "", "dash"),
}
STATUSES = {
    "queued": Standing("Queued", "", "clock"),
    "running": Standing("Running", "info", "waves"),
    "awaiting_plan": Standing("Plan needs approval", "info", "flag"),
    "awaiting_diff": Standing("Diff needs approval", "info", "flag"),
    "done": Standing("Done", "", "dash"),
    "failed": Standing("Failed", "bad", "cross"),
    "cancelled": Standing("Cancelled", "", "dash"),
}
SHORTFALLS = {
    "unproven": Standing("Unproven", "warn", "question"),
    "needs-decision": Standing("Needs a decision", "warn", "question"),
    "not-reproduced": Standing("Not reproduced", "warn", "question"),
    "gave-up": Standing("Gave up", "warn", "dash"),
    "manual": Standing("Needs a person", "warn", "question"),
    "affected": Standing("Affected", "warn", "alert"),
    "rejected": Standing("Rejected", "bad", "cross"),
    "cannot-test": Standing("Cannot test", "bad", "alert"),
}
SITES = SHORTFALLS | {
    "fixed": Standing("Fixed", "good", "check"),
    "already-handled": Standing("Already handled", "", "dash"),
}


def standing(task: Task) -> Standing:
    if task.status == "done" and task.task_type == "scaffold":
        return Standing("Site built", "info", "check")
    if task.status == "done" and task.outcome in SUCCESSES:
        return SUCCESSES[task.outcome]
    if task.status in ("done", "failed") and task.outcome in SHORTFALLS:
        return SHORTFALLS[task.outcome]
    return STATUSES[task.status]


def of_site(outcome: str) -> Standing:
    return SITES[outcome]
