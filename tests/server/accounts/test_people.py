from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from seatrial.server.accounts import people
from seatrial.server.accounts.sign_in import admin_link
from seatrial.server.accounts.tables import Account, GitHubLink, Login, Member, ModelKey, Rule
from seatrial.server.errors import Refusal
from seatrial.server.tasks.tables import Task
from seatrial.server.webhooks.tables import Webhook
from tests.server.accounts.steps import (
    add_team,
    connect,
    inside,
    make_token,
    post,
    rows,
    said,
    save_key,
    sign_on,
    visitor,
)
from tests.server.harness import finished, holding, on_both, submitted


def allow(admin, kind, value):
    return post(admin, "/admin/people/rules", kind=kind, value=value)


def person(service, subject):
    return next(each for each in rows(service, Account) if each.subject == subject)


def act(client, account, verb, **fields):
    return post(client, f"/admin/people/{account.id}/{verb}", **fields)


def delete_rule(service, admin, kind):
    rule = next(each for each in rows(service, Rule) if each.kind == kind)
    return post(admin, f"/admin/people/rules/{rule.id}/delete")


def visiting(email, *groups):
    return people.Visitor("https://id.test", email, email, "Someone", list(groups))


def test_nobody_enters_until_allowed(app, service, provider, admin):
    assert "ada@example.com has no access" in said(sign_on(app, provider).answer)
    assert len(rows(service, Account)) == 1
    allow(admin, "address", " ADA@example.com\r\n")
    assert inside(sign_on(app, provider)) and not inside(sign_on(app, provider, "bob"))


@pytest.mark.parametrize(
    ("email", "groups", "admitted"),
    [
        ("a@work.test", [], True),
        ("a@sub.work.test", [], False),
        ("a@homework.test", [], False),
        ("a@work.test.other.test", [], False),
        ('"a@work.test"@other.test', [], False),
        ("a@wor\N{KELVIN SIGN}.test", [], False),
        ("a@other.test", ["Crew"], True),
        ("a@other.test", ["crew", "work.test"], False),
    ],
)
def test_what_a_rule_matches(email, groups, admitted):
    rules = dict.fromkeys([("domain", "work.test"), ("group", "Crew")], Rule())
    assert bool(people.admitting(rules, visiting(people.folded(email), *groups))) == admitted


def test_a_rule_that_could_match_nobody_is_refused(service, admin):
    wrong = {"address": "a@b.test,c@d.test", "domain": "*.b.test", "group": " ", "all": "x"}
    for kind, value in wrong.items():
        assert allow(admin, kind, value).status_code == 422
    assert allow(admin, "domain", "ada@example.com").status_code == 422
    allow(admin, "domain", "@Example.com")
    allow(admin, "domain", "example.com")
    assert [rule.value for rule in rows(service, Rule)] == ["example.com"]


@pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)], indirect=True
)
@pytest.mark.parametrize("how", ["removed", "rule deleted", "left the group"])
def test_all_that_ends_with_a_persons_access(app, service, provider, models, admin, how):
    allow(admin, "group", "crew")
    allow(admin, "address", "bob@example.com")
    ada, bob = sign_on(app, provider, groups=["crew"]), sign_on(app, provider, "bob")
    add_team(service, person(service, "ada"), person(service, "bob"))
    tokens = [visitor(app, make_token(each)) for each in (ada, bob)]
    for each, token in zip((ada, bob), tokens, strict=True):
        save_key(each, models)
        connect(each)
        token.post("/v1/webhooks", json={"url": models.url}).raise_for_status()
        finished(service, submitted(token))
        submitted(token)
        with holding(service, submitted(token), status="running"):
            pass

    if how == "removed":
        act(admin, person(service, "ada"), "remove")
    elif how == "rule deleted":
        assert "No other rule allows ada@example.com." in admin.get("/admin/people").text
        assert "1 account lost access" in said(delete_rule(service, admin, "group"))
    else:
        assert not inside(sign_on(app, provider, groups=[]))

    assert [inside(each) for each in (ada, tokens[0], bob, tokens[1])] == [False, False, True, True]
    stays = person(service, "bob").id
    for table in (ModelKey, GitHubLink, Webhook):
        assert [each.account_id for each in rows(service, table)] == [stays]
    assert [each.person_id for each in rows(service, Member)] == [stays]
    tasks = sorted((task.account_id == stays, task.status) for task in rows(service, Task))
    statuses = ["cancelled", "cancelled", "done", "done", "queued", "running"]
    assert [status for _, status in tasks] == statuses

    allow(admin, "domain", "example.com")
    assert inside(sign_on(app, provider)) == (how != "removed")
    assert not inside(ada) and not inside(tokens[0])


def test_a_removed_person_stays_out_until_let_back_in(app, service, provider, admin):
    allow(admin, "domain", "example.com")
    sign_on(app, provider)
    act(admin, ada := person(service, "ada"), "role", admin="yes")
    act(admin, ada, "remove")
    assert not inside(sign_on(app, provider, email="renamed@example.com"))
    assert not inside(sign_on(app, provider, "recreated", email="ada@example.com"))
    act(admin, ada, "pardon")
    back = sign_on(app, provider)
    assert inside(back) and back.get("/admin/people").status_code == 403


def test_someone_whom_another_rule_allows_stays(app, service, provider, admin):
    allow(admin, "domain", "example.com")
    allow(admin, "group", "crew")
    ada = sign_on(app, provider, groups=["crew"])
    delete_rule(service, admin, "domain")
    assert inside(ada)
    delete_rule(service, admin, "group")
    assert not inside(ada) and inside(admin)


@pytest.mark.slow
@on_both
def test_nobody_slips_in_while_the_rules_go(service):
    rules = [people.allow(service, "domain", "work.test"), people.allow(service, "group", "crew")]
    people.enter(service, visiting("first@work.test", "crew"))

    def enter(number):
        with suppress(Refusal):
            people.enter(service, visiting(f"{number // 2}@work.test", "crew"))

    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(enter, number) for number in range(6)]
        jobs += [pool.submit(people.disallow, service, rule.id) for rule in rules]
    assert [job.exception() for job in jobs] == [None] * 8
    assert not rows(service, Login)
    assert all(each.removed_at for each in rows(service, Account))


def test_a_key_that_was_being_tested_is_not_kept_after_a_removal(service, models, ada):
    def slowly():
        people.remove(service, ada.account.id)
        return 200, {"data": []}, {}

    models.instead = slowly
    assert save_key(ada, models).status_code == 403
    assert not rows(service, ModelKey)


def test_only_an_admin_manages_people_and_plans(service, ada, admin):
    for path in ("/admin/people", "/admin/plans", "/admin/plans/edit"):
        assert ada.get(path).status_code == 403
    assert act(ada, ada.account, "role", admin="yes").status_code == 403
    act(admin, ada.account, "role", admin="yes")
    add_team(service, ada.account)
    assert ada.get("/admin/people").status_code == 200
    act(admin, ada.account, "role", admin="no")
    assert ada.get("/admin/people").status_code == 403 and not rows(service, Member)


def test_the_servers_own_admin_cannot_be_locked_out(service, admin):
    admin_link(service)
    own = person(service, "admin")
    assert act(admin, own, "remove").status_code == 409
    assert act(admin, own, "role", admin="no").status_code == 409
    assert act(admin, add_team(service), "remove").status_code == 404


@pytest.mark.parametrize("server_table", [{}])
def test_a_new_server_says_what_to_set_up(app, admin):
    assert "/sign-in/callback" in admin.get("/admin/people").text
    assert "/settings/github/callback" in admin.get("/settings/github").text
    assert "Add a key" in admin.get("/settings/model").text
    page = visitor(app).get("/sign-in").text
    assert "seatrial token link" in page and "single sign-on" not in page
