import time

import pytest

from seatrial.core.errors import CannotRun, UsageError
from seatrial.github import client
from tests.fake_github import TOKEN, Fault

pytestmark = pytest.mark.needs("npm")
LIMITED = {"message": "You have exceeded a secondary rate limit."}


@pytest.fixture
async def api(github, hosted, monkeypatch):
    async with client.connect(github.site) as api:
        api.pauses = []

        async def sleep(seconds, real=client.asyncio.sleep):
            api.pauses += [seconds] if seconds else []
            await real(0)

        monkeypatch.setattr(client.asyncio, "sleep", sleep)
        yield api


async def test_waits_as_long_as_told(github, api):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}
    github.faults += [Fault("GET", 429, LIMITED, {"Retry-After": 7}), Fault("GET", 403, LIMITED)]
    github.faults += [Fault("GET", 403, LIMITED, spent)]
    assert (await api.get("/repos/acme/widgets"))["name"] == "widgets"
    assert api.pauses == [7, 120, 1]


async def test_a_long_wait_is_refused(github, api):
    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}
    github.faults.append(Fault("graphql", 200, {"errors": [{"type": "RATE_LIMITED"}]}, spent))
    with pytest.raises(CannotRun, match="rate limit is used up"):
        await api.graphql("{ __typename }")


async def test_outages_are_retried_but_not_for_ever(github, api):
    github.faults += [Fault("GET", 502) for _ in range(client.TRIES + 1)]
    with pytest.raises(CannotRun, match="answered 502"):
        await api.get("/repos/acme/widgets")
    assert await api.get("/repos/acme/widgets")


async def test_a_renamed_repository_is_followed(github, api):
    moved = {"Location": f"{github.site}/api/v3/repos/acme/widgets"}
    github.faults.append(Fault("old-name", 301, {}, moved, after_acting=False))
    assert (await api.get("/repos/acme/old-name"))["permissions"]["push"]


async def test_failures_name_their_cause(github, api):
    with pytest.raises(UsageError, match="or it is private"):
        await api.get("/repos/acme/nothing")
    needs = {"X-Accepted-GitHub-Permissions": "contents=read"}
    github.faults += [Fault("GET", 403, {"message": f"No {TOKEN}"}, needs), Fault("GET", 200)]
    with pytest.raises(CannotRun, match=r"No \[redacted\]\nThe token needs: contents=read"):
        await api.get("/repos/acme/widgets")
    with pytest.raises(CannotRun, match="as GitHub does"):
        await api.get("/repos/acme/widgets")
    github.tokens.clear()
    with pytest.raises(UsageError, match="does not accept the token"):
        await api.get("/repos/acme/widgets")


async def test_partial_data_is_no_answer(github, api):
    partial = {"data": {"repository": {}}, "errors": [{"type": "FORBIDDEN", "message": "Not so"}]}
    github.faults.append(Fault("graphql", 200, partial))
    with pytest.raises(CannotRun, match="only in part: Not so"):
        await api.graphql("{ __typename }")


async def test_the_fake_fails_a_test_that_speaks_for_the_user(github, api, pull):
    for method, path in [("PUT", "pulls/1/merge"), ("POST", "issues/1/comments")]:
        with pytest.raises(CannotRun):
            await api.write(method, f"/repos/acme/widgets/{path}")
    with pytest.raises(CannotRun):
        await api.write("PATCH", "/repos/acme/widgets/pulls/1", title=7)
    with pytest.raises(CannotRun):
        await api.graphql("{ noSuchField }")
    assert len(github.violations) == 4
    github.violations.clear()
