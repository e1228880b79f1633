from seatrial.server.accounts.tables import Plan
from tests.server.accounts.steps import post, rows, said
from tests.server.harness import on_both, submitted

TRIAL = {
    "name": " Trial",
    "tasks_per_month": "1",
    "usd_per_month": "2.50",
    "max_files": "2",
    "candidates": "1",
    "retry": "on",
}


@on_both
def test_a_plan_is_added_assigned_and_edited(service, admin, client):
    assert said(post(admin, "/admin/plans/edit", **TRIAL)) == "The trial plan is saved."
    page = post(admin, "/admin/plans/assign", account=str(client.account.id), plan="trial")
    assert "ada@example.com, now on trial" in page.text and "$2.50" in page.text
    submitted(client)
    another = {"repo_url": "https://github.com/acme/shop", "prompt": "It crashes"}
    assert client.post("/v1/tasks", json=another).json()["code"] == "NO_CREDITS"

    changed = {"tasks_per_month": "", "retry": "", "pull_requests": "on"}
    post(admin, "/admin/plans/edit?name=trial", **TRIAL | changed)
    submitted(client)
    plan = next(each for each in rows(service, Plan) if each.name == "trial")
    assert (plan.tasks_per_month, plan.retry, plan.pull_requests) == (None, False, True)


def test_a_wrong_plan_is_refused_and_the_form_keeps_what_was_typed(service, admin):
    wrong = [
        ("name", "a/b", "name"),
        ("name", "PRO", "already"),
        ("tasks_per_month", "-1", "Tasks a month"),
        ("tasks_per_month", "9" * 30, "Tasks a month"),
        ("usd_per_month", "nan", "Spending cap"),
        ("usd_per_month", "", "Spending cap"),
        ("max_files", "1.5", "Files a fix"),
        ("candidates", "0", "Candidates"),
    ]
    for name, value, reason in wrong:
        page = post(admin, "/admin/plans/edit", **TRIAL | {name: value})
        assert reason in said(page) and f'name="{name}" value="{value}"' in page.text
    assert post(admin, "/admin/plans/edit?name=gone", **TRIAL).status_code == 404
    me = str(admin.account.id)
    assert post(admin, "/admin/plans/assign", account=me, plan="gone").status_code == 404
    assert len(rows(service, Plan)) == 5
