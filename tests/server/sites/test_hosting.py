import io
import zipfile

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import func, select

from seatrial.server.accounts.tables import Account
from seatrial.server.database import now
from seatrial.server.jobs.messages import Result
from seatrial.server.jobs.turn import settle
from seatrial.server.sites.tables import SiteFile
from tests.server.accounts.signing import signed_in
from tests.server.harness import holding, on_both, submitted
from tests.server.jobs.driving import carried_out, post, read
from tests.site.samples import made


@pytest.fixture
def visitor(app):
    return TestClient(app)


@on_both
def test_anyone_can_see_a_site_until_its_task_is_deleted(service, client, visitor, built):
    task, other = built(client), built(client)
    url = task["deployed_url"]
    assert url.startswith(f"{service.server.public_url}/s/fern-furrow-")
    assert url != other["deployed_url"]
    for path, data in made("fern").files.items():
        assert visitor.get(url + path).content == data
    home = visitor.get(url.rstrip("/"))
    assert (home.url, home.headers["Content-Type"]) == (url, "text/html; charset=utf-8")
    assert visitor.get(url, headers={"If-None-Match": home.headers["ETag"]}).status_code == 304
    assert {visitor.get(url + path).status_code for path in ("blog.html", "assets/", "%00")} == {
        404
    }

    assert client.delete(f"/v1/tasks/{task['id']}").status_code == 204
    assert visitor.get(url).status_code == 404
    with service.db.read() as db:
        assert db.scalar(select(func.count(SiteFile.path))) == len(made("fern").files)


def test_its_owner_takes_it_down_and_it_stays_down(service, client, visitor, built):
    task = built(client)
    site, url = f"/v1/tasks/{task['id']}/site", task["deployed_url"]
    cached = {"If-None-Match": visitor.get(url).headers["ETag"]}
    assert client.delete(site).json()["deployed_url"] is None
    with holding(service, task["id"], step="publish") as (db, held):
        settle(service, Result(), db, held)
    assert visitor.get(url, headers=cached).status_code == 404
    assert visitor.get(f"{url}assets/site.css").status_code == 404
    assert client.put(site).json()["deployed_url"] == url
    assert visitor.get(url).status_code == 200


def test_nobody_else_can(client, client_for, visitor, built):
    site = f"/v1/tasks/{built(client)['id']}/site"
    for who, status in ((client_for("bob"), 404), (visitor, 401)):
        answers = who.get(site), who.delete(site), who.put(site)
        answers += (who.post(f"{site}/ship", json={"name": "mine"}),)
        assert {each.status_code for each in answers} == {status}
    assert client.delete(f"/v1/tasks/{submitted(client)}/site").status_code == 404


def test_a_removed_accounts_site_goes_with_it(service, client, visitor, built):
    url = built(client)["deployed_url"]
    with service.db.write() as db:
        db.get(Account, client.account.id).removed_at = now()
    assert visitor.get(url).status_code == 404


def test_a_site_that_failed_is_not_live(service, client):
    task_id = submitted(client, task_type="scaffold", repo_url=None)
    with holding(service, task_id) as (db, task):
        settle(service, Result("failed", "Too heavy.", ok=False), db, task)
    assert read(client, task_id)["deployed_url"] is None


def test_the_download_holds_every_file(client, built):
    archive = zipfile.ZipFile(
        io.BytesIO(client.get(f"/v1/tasks/{built(client)['id']}/site").content)
    )
    files = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    assert files == made("fern").files


@pytest.mark.parametrize(
    "fields",
    [{"brand": " "}, {"prompt": "a" * 20_001}, {"folder": "../up"}, {"folder": "a/.GIT"}],
    ids=range(4),
)
def test_a_bad_request_is_refused_at_once(client, fields):
    answer = client.post("/v1/tasks", json={"task_type": "scaffold", "prompt": "Anvils."} | fields)
    assert (answer.status_code, answer.json()["code"]) == (422, "INVALID")
    assert client.get("/v1/tasks").json()["tasks"] == []


@pytest.mark.parametrize("approved", [True, False])
def test_a_preview_lasts_only_if_it_is_approved(app, service, client, visitor, built, approved):
    task, owner = built(client, approval_mode="manual"), signed_in(app, client.account)
    assert "Preview the site" in owner.get(f"/tasks/{task['id']}").text
    shown = owner.post(f"/tasks/{task['id']}/site/preview", data={"csrf": owner.csrf})
    assert shown.content == made("fern").files["index.html"]
    assert read(client, task["id"])["deployed_url"] is None
    if approved:
        task = carried_out(service, client, post(client, task, "approve", stage="diff"))
        assert task["deployed_url"] == shown.url
    else:
        post(client, task, "cancel")
    status = 200 if approved else 404
    assert client.put(f"/v1/tasks/{task['id']}/site").status_code == status
    assert visitor.get(shown.url).status_code == status
