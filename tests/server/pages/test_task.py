from seatrial.server.accounts.tables import Member
from seatrial.server.pages.standing import SHORTFALLS
from tests.server.accounts.signing import signed_in
from tests.server.harness import holding
from tests.server.pages.samples import MARKUP, PATCH, Read, ended, receipt, sites, waiting


def api(client, path):
    return client.get(f"/v1{path}").json()["task"]


def press(web, path, action, status=200, **typed):
    action = f"{path}/{action}"
    return Read(web.post(action, data=Read(web.get(path)).forms[action] | typed), status)


def test_a_proof_is_announced_in_the_gates_words_and_not_the_models(service, client, web):
    said = "Proven beyond doubt, on every input."
    page = Read(web.get(ended(service, client, message=said, result={"summary": said})))
    assert page.having("verdict")[0]["class"] == "verdict good"
    assert "Proven 1 test fails without the change and passes with it" in page.text
    assert "3 passed1 failed" in page.text and "4 passed1 failed" in page.text
    assert "Failed already: text" in page.text


def test_nothing_unproven_looks_proven(service, client, web):
    verdicts = ("unproven", "needs-decision", "rejected", "cannot-test", "proven")
    paths = [
        ended(service, client, "failed", outcome=outcome, receipt=receipt(verdict))
        for outcome, verdict in [
            *((each, "proven") for each in (*SHORTFALLS, "failed", None)),
            *(("unproven", each) for each in verdicts),
        ]
    ]
    paths += [
        ended(service, client, outcome=outcome, receipt=None, diff=None)
        for outcome in ("scanned", "already-handled", "a word of some later kind")
    ]
    for path in (*paths, "/"):
        page = Read(web.get(path))
        assert not page.having("good") and "Proven" not in page.text, path
        assert not any(action.endswith(("promote", "approve")) for action in page.forms)


def test_a_drift_task_shows_each_site_and_each_advisorys_receipt(service, client, web):
    result = sites() | {"receipts": {"one": receipt(text="first"), "two": receipt(text="second")}}
    request = {"task_type": "drift"}
    page = Read(
        web.get(ended(service, client, request=request, outcome="partly-fixed", result=result))
    )
    assert page.having("verdict")[0]["class"] == "verdict warn"
    for words in ("Receipt one", "Witnesssecond", "Needs a person text:3", "text was not scanned"):
        assert words in page.text


def test_everyones_text_stays_text(service, client, web):
    text = f"{MARKUP}\ud800"
    fields = {
        "diff": PATCH.replace(b"email", MARKUP.encode()),
        "work_plan": text,
        "result": sites(text) | {"summary": text, "review": text},
        "base_branch": text,
        "repo_url": f"https://example.com/{MARKUP}/{MARKUP.replace('/', '')}",
        "request": {"prompt": MARKUP},
    }
    paths = [
        ended(service, client, "failed", MARKUP, receipt=receipt(verdict, text), **fields)
        for verdict in ("rejected", "unproven")
    ]
    for path in (*paths, f"{paths[0]}/stages", "/", "/tasks/new"):
        answer = web.get(path)
        assert "injected" in answer.text and "<i>`" not in answer.text
        assert not any(each.get("id") == "injected" for each in Read(answer).elements)


def test_nobody_reorders_what_a_page_says(service, client, web):
    text = "photo\u202egnp.exe"
    fields = {"work_plan": text, "receipt": receipt("rejected", text), "result": sites(text)}
    path = ended(service, client, "failed", text, {"prompt": text}, **fields)
    page = web.get(path).text
    assert "photo⟨U+202E⟩gnp.exe" in page and "\u202e" not in page


def test_the_banner_says_what_comes_next(service, client, web):
    for mode, words in (("pr", "exactly what ships"), ("preview", "opens no pull request")):
        assert words in web.get(waiting(service, client, "diff", diff=PATCH, mode=mode)).text
    path = ended(service, client, "failed", "", outcome="unproven", receipt=receipt("unproven"))
    assert "add a test that fails without the change" in web.get(path).text


def test_approval_is_of_what_the_page_showed(service, client, web):
    path = waiting(service, client, "diff", diff=PATCH, receipt=receipt())
    page, action = Read(web.get(path)), f"{path}/approve"
    assert (
        200 < int(next(x for x in page.elements if x.get("role") == "timer")["data-seconds"]) <= 300
    )

    with holding(service, path.rpartition("/")[2], diff=PATCH.replace(b'or ""', b'or "other"')):
        pass
    again = Read(web.post(action, data=page.forms[action]), 409)
    assert "has changed since you saw it" in again.text and '"other"' in again.text
    assert web.post(action, data=again.forms[action] | {"digest": ""}).status_code == 422
    assert api(client, path)["status"] == "awaiting_diff"

    web.post(action, data=again.forms[action])
    assert api(client, path)["status"] == "queued"


def test_rejected_work_stays_and_a_double_retry_makes_one_task(service, client, web):
    path = waiting(service, client, "plan")
    page = press(web, path, "cancel")
    assert "Cancelled" in page.text and "1. Divide." in page.text
    first, second = (web.post(f"{path}/retry", data=page.forms[f"{path}/retry"]) for _ in "12")
    assert first.url == second.url and first.url.path != path


def test_a_preview_says_why_it_cannot_become_a_pull_request(service, client, web):
    page = Read(web.get(ended(service, client)))
    assert "This is a preview. GitHub is not connected." in page.text
    assert "Approve & create PR" not in page.text and "Connect GitHub" in page.text


def test_a_task_is_rated_and_deleted(service, client, web):
    path = ended(service, client)
    page = press(web, path, "rate", rating="4", correct="no")
    assert [each["value"] for each in page.elements if "checked" in each] == ["4", "no"]
    assert (api(client, path)["rating"], api(client, path)["correct"]) == (4, False)
    assert "The task is deleted." in press(web, path, "delete").text
    assert "The task is deleted." not in web.get("/").text
    assert "no such task" in Read(web.get(path), 404).text


def test_nobody_else_sees_or_changes_a_task(app, service, client, client_for, web):
    path, eve = waiting(service, client, "plan"), signed_in(app, client_for("eve").account)
    fields = {"stage": "plan", "digest": api(client, path)["digest"], "rating": 5, "correct": "yes"}
    assert {eve.get(each).status_code for each in (path, f"{path}/stages")} == {404}
    for action in ("approve", "promote", "cancel", "retry", "rate", "delete"):
        assert eve.post(f"{path}/{action}", data=fields | {"csrf": eve.csrf}).status_code == 404
        assert web.post(f"{path}/{action}", data=fields).status_code == 403
    assert api(client, path)["status"] == "awaiting_plan"


def test_a_link_to_a_teams_task_offers_its_members_the_switch(service, client, client_for, web):
    team = client_for("acme", team=True)
    path = ended(service, team)
    Read(web.get(path), 404)
    with service.db.write() as db:
        db.add(Member(person_id=client.account.id, team_id=team.account.id))
    assert client.get(path).status_code == 404
    offer = Read(web.get(path))
    assert "Switch to acme" in offer.text and "Receipt" not in offer.text
    assert "Receipt" in web.post("/switch", data=offer.forms["/switch"]).text


def test_each_pull_request_is_linked_with_its_state(service, client, web):
    first, second = (f"https://github.com/acme/shop/pull/{number}" for number in (7, 8))
    result = {"pull_requests": [{"url": first, "state": "merged"}, {"url": second}]}
    page = Read(web.get(ended(service, client, result=result, pr_url=second, pr_state="open")))
    assert page.links("https://") == [first, second]
    assert "Pull request #7, merged Pull request #8 " in page.text
