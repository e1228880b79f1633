"""All that workers do, by import path. A new kind of task, chore or hook is a line here."""

KINDS = {
    "fix": "seatrial.server.jobs.kinds.fix",
    "drift": "seatrial.server.jobs.kinds.drift",
    "prove": "seatrial.server.jobs.kinds.prove",
    "scaffold": "seatrial.server.sites.steps",
    "check": "seatrial.server.github_app.proving",
}
"""By a task's `options["kind"]`, or else its type: a module with a function for each step.

A step is `async def start(run: Run) -> Result`. It runs in a process of its own, with no database,
and runs again if its worker dies.
"""

CHORES = {
    "seatrial.server.jobs.chores:expire_approvals": 2,
    "seatrial.server.jobs.chores:make_room": 30,
    "seatrial.server.jobs.chores:tidy_disk": 600,
    "seatrial.server.jobs.workflows:forget_finished": 600,
    "seatrial.server.jobs.merges:poll_merges": 60,
    "seatrial.server.github_app.chore:tend": 1,
    "seatrial.server.accounts.unseal:revoke_retired": 30,
    "seatrial.server.webhooks.delivery:deliver_due": 1,
    "seatrial.server.webhooks.delivery:forget_old": 3600,
}
"""`def chore(service)`, and the seconds between its runs.

Every worker runs each in a thread of its own, so a chore must be safe beside itself.
"""

ENDINGS = ["seatrial.server.sites.hosting:deploy"]
"""`def ending(db, service, task)`, called within the transaction in which a worker ends a task.

The task holds its last result and its final status, and its webhooks are not yet written.
"""
