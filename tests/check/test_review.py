"""Who reviews, and how their reports are weighed."""

import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from seatrial.check import review as reviewing
from seatrial.check.advisors import Advisors
from seatrial.check.diff import read_diff
from seatrial.check.outcome import describe_review
from seatrial.check.report import parse
from seatrial.check.request import Request
from seatrial.core.config import Budget
from seatrial.core.errors import UsageError
from seatrial.github.feedback import Check
from seatrial.models.ledger import Ledger
from seatrial.proof.receipt import Receipt, Subject
from tests.check.project import EMPTY, NOISY_FIX, PRINTS
from tests.fake_model import MODEL, Failure, FakeModel, said, tool
from tests.helpers import write

PROOF = Receipt("unproven", Subject("", "", "", "", ()), ("Unproven.",))
UNREVIEWED = SimpleNamespace(review_coming=False, checks=(), threads=(), reviews=(), comments=())


@pytest.fixture
async def review(root, opened):
    repo = await opened(write(root, NOISY_FIX))
    diff = await read_diff(repo, await repo.fork_point(), Request())

    async def review(feedback=None, **asked):
        made = reviewing.Review(Advisors(Request(**asked), Ledger(Budget())), diff, PROOF)
        await made.run(feedback)
        return made

    return review


async def test_three_advisors_with_no_tools_keys_or_code(clis, review, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "GH_TOKEN"):
        monkeypatch.setenv(name, "made-up-value")
    clis.add("codex", review=[PRINTS])
    clis.add("claude", angle=[EMPTY])
    clis.add("gemini", upholds=[PRINTS["problem"]])
    made = await review(UNREVIEWED)
    assert clis.seats == ["angle by claude", "judge by gemini", "review by codex"]
    assert [(each.by, each.state) for each in made.findings] == [
        ("codex", "open"),
        ("claude", "dismissed"),
    ]
    assert [each.access for each in made.opinions] == ["subscription", "subscription", "unverified"]
    assert describe_review(made) == "tri-model" and made.findings[0].edits
    calls = {call["name"]: call for call in clis.calls}
    assert "features.shell_tool=false" in calls["codex"]["argv"]
    assert "--tools  --strict-mcp-config" in " ".join(calls["claude"]["argv"])
    assert calls["gemini"]["folder"] == [calls["gemini"]["argv"][1]]
    for call in clis.calls:
        assert "+    print(values)" in call["brief"] and "print" not in " ".join(call["argv"][1:])
        assert "made-up-value" not in json.dumps(call) and "sums" not in call["folder"]
    await review(UNREVIEWED)
    assert len(clis.calls) == 3


async def test_fewer_than_three_models_is_disclosed(clis, review):
    clis.add("codex", reply="Quota used up", code=1)
    clis.add("claude")
    made = await review(UNREVIEWED)
    assert describe_review(made) == "three advisors, but only 1 model for certain"
    assert made.advisors.missing == {
        "codex": "It failed: Quota used up",
        "gemini": "It is not installed.",
    }


async def test_a_finding_with_no_ruling_stays_open_but_is_not_repaired(clis, review):
    clis.add("codex", review=[PRINTS])
    clis.add("claude")
    clis.add("gemini", reply='{"summary": "", "findings": []}')
    [found] = (await review(UNREVIEWED)).findings
    assert (found.state, found.edits) == ("open", ())


@pytest.mark.parametrize("reply", ["Looks good!", "{}", '{"summary": "ok", "findings": [{}]}'])
async def test_an_answer_that_is_no_report_is_no_review(clis, review, reply):
    clis.add("gemini", reply=reply)
    made = await review()
    assert made.lacking and "not a report" in made.advisors.missing["gemini"]


async def test_a_metered_key_is_used_only_when_named(clis, review, monkeypatch):
    clis.add("codex", status="Logged in using an API key - ***")
    clis.add("claude", status="")
    with FakeModel() as model:
        for name, value in (model.env | {"SEATRIAL_MODEL": MODEL}).items():
            monkeypatch.setenv(name, value)
        made = await review()
    assert (clis.calls, model.requests, describe_review(made)) == ([], [], "not done")
    assert "metered" in made.advisors.missing["codex"] and "key" not in made.lacking
    assert made.advisors.missing["claude"] == "It is not signed in."
    assert (await review(reviewers=("codex",))).opinions[0].access == "metered"
    with pytest.raises(UsageError, match="no reviewer `copilot`"):
        await review(reviewers=("copilot",))


async def test_unknown_billing_still_reviews(clis, review):
    clis.add("claude", status='{"loggedIn": true}')
    assert (await review()).opinions[0].access == "unverified"


@pytest.mark.slow
async def test_a_model_that_the_user_named(review, monkeypatch):
    full = Failure(400, "This model's maximum context length is 8k", "context_length_exceeded")
    with FakeModel(full, [tool("report", summary="One.", findings=[PRINTS])]) as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        assert (await review(reviewers=(MODEL,))).lacking  # part of a diff is not reviewed
        made = await review(reviewers=(MODEL,))
    assert (made.findings[0].by, made.advisors.ledger.usage.calls) == (MODEL, 1)
    assert "+    print(values)" in said(model.requests[1])


async def test_the_host_delegates(clis, review):
    clis.add("codex")
    clis.add("claude")
    made = await review(host=True)
    [handover] = made.advisors.handovers
    assert made.lacking and clis.calls == []
    assert "+    print(values)" in Path(handover.brief).read_text()
    Path(handover.report).write_text("LGTM")
    with pytest.raises(UsageError, match="is not a report"):
        await review(host=True)
    report = json.dumps({"summary": "", "findings": [PRINTS], "model": "Claude Opus"})
    Path(handover.report).write_text(f"\ufeff```json\r\n{report}\r\n```")
    made = await review(host=True)
    assert (made.lacking, made.findings[0].by, made.opinions[0].access) == (
        "",
        "host",
        "unverified",
    )
    [angle] = (await review(UNREVIEWED, host=True)).advisors.handovers
    Path(angle.report).write_text(report)
    made = await review(UNREVIEWED, host=True)
    assert [each.advisor for each in made.opinions] == ["codex", "host", "claude"]
    assert describe_review(made) == "three advisors, but only 2 models for certain"


async def test_a_self_review_is_called_one(review):
    [handover] = (await review(host=True)).advisors.handovers
    Path(handover.report).write_text('{"summary": "Self-review: fine.", "findings": []}')
    assert describe_review(await review(host=True)) == "self-review, with no clean context"


async def test_a_diff_too_long_to_read_is_not_called_reviewed(clis, review, monkeypatch):
    clis.add("codex")
    monkeypatch.setattr(reviewing, "LONGEST_DIFF", 100)
    assert "split it" in (await review()).lacking and clis.calls == []


async def test_nor_is_feedback_too_long_to_read(clis, review, monkeypatch):
    clis.add("codex")
    monkeypatch.setattr(reviewing, "FEEDBACK_ROOM", 10)
    failed = SimpleNamespace(**vars(UNREVIEWED) | {"checks": [Check("ci", "failed")]})
    assert "read it by hand" in (await review(failed)).lacking


def test_a_reports_keywords_may_be_in_capitals():
    claim = '{"file": "a", "quote": "B", "problem": "C", "severity": "Blocking"}'
    (finding,) = parse(f'{{"summary": "", "findings": [{claim}]}}').findings
    assert (finding.severity, finding.quote) == ("blocking", "B")
