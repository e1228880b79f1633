"""The plans that a new database begins with. From then on they are the operator's."""

from seatrial.server.accounts.tables import Plan


def presets() -> list[Plan]:
    return [
        Plan(name="default"),
        Plan(
            name="free",
            tasks_per_month=5,
            usd_per_month=10,
            max_files=1,
            candidates=1,
            retry=False,
            pull_requests=False,
            private_repositories=False,
        ),
        Plan(name="starter", tasks_per_month=50, max_files=3, candidates=1),
        Plan(name="pro", tasks_per_month=250, usd_per_month=500, max_files=3),
        Plan(name="team", usd_per_month=2000, own_key_required=True),
    ]
