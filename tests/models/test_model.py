import asyncio
import json
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise

import msgspec
import pytest

from seatrial.core import events
from seatrial.core.config import Budget, Settings
from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.secrets import protect
from seatrial.models import model as module
from seatrial.models.failures import TooLong, Unusable
from seatrial.models.ledger import Ledger, OutOfBudget, Spent
from seatrial.models.messages import Call, Message, result, user
from seatrial.models.model import Model, describe
from tests.fake_model import MODEL, Failure, FakeModel, Reply, said, tool

CLAUDE = "anthropic:claude-sonnet-4-6"
EVERY_API = [MODEL, "openai:gpt-4o", CLAUDE]


@dataclass(frozen=True)
class Read:
    """Read a file."""

    path: str


READ = [tool("read", path="m.py")]


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setattr(module, "BACKOFF_SECONDS", (0, 0))

    def start(*script, **options):
        fake = stack.enter_context(FakeModel(*script, **options))
        for name, value in fake.env.items():
            monkeypatch.setenv(name, value)
        return fake

    with ExitStack() as stack:
        yield start


def named(name=MODEL, **budget):
    return Model(name, Ledger(Budget(**budget)))


@pytest.mark.parametrize("name", EVERY_API)
async def test_a_tool_call_and_its_result_make_the_round_trip(serve, name):
    fake, model = serve(READ, "It is one."), named(name)
    reply = await model.call("Be brief.", [user("What is x?")], [Read])
    assert [call.parse([Read]) for call in reply.calls] == [Read("m.py")]
    history = [user("What is x?"), reply, result(reply.calls[0], "x = 1")]
    assert (await model.call("Be brief.", history)).text == "It is one."
    assert said(fake.requests[1]).count(reply.calls[0].id) == 2
    usage = model.ledger.usage
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (2, 200, 40)
    assert usage.cost_usd is None if name == MODEL else usage.cost_usd > 0


async def test_claude_gets_cache_marks_and_its_own_reasoning_back(serve):
    fake, model = serve(Reply(READ, thinking="Hm."), READ), named(CLAUDE)
    reply = await model.call("Be brief.", [user("Go.")], [Read])
    reply = msgspec.json.decode(msgspec.json.encode(reply), type=Message)
    await model.call("Be brief.", [user("Go."), reply, result(reply.calls[0], "x")], [Read])
    assert "cache_control" in json.dumps(fake.requests[0])
    assert fake.requests[1]["messages"][1]["content"][0]["signature"] == "signed"


async def test_a_recorded_reply_is_not_paid_for_again(serve):
    fake, saved = serve(READ), []
    first = Model(MODEL, Ledger(Budget(), on_change=lambda s: saved.append(msgspec.json.encode(s))))
    await first.ask("", "Go.", Read, key="first")
    second = Model(MODEL, Ledger(Budget(calls=1), msgspec.json.decode(saved[-1], type=Spent)))
    assert await second.ask("", "Go.", Read, key="first") == Read("m.py")
    assert len(fake.requests) == second.ledger.usage.calls == 1


async def test_secrets_and_stray_bytes_reach_neither_the_model_nor_the_ledger(serve):
    protect("canary-7f3a")
    fake, model = serve(READ), named()
    await model.ask("", "The key is canary-7f3a, in K\udcf6ln.", Read)
    assert "canary-7f3a" not in said(fake.requests) + repr(model.ledger.spent)


async def test_a_rate_limit_is_waited_out_as_told(serve):
    serve(Failure(429, headers={"Retry-After": "1"}), READ)
    model, heard = named(), []
    with events.listen(heard.append):
        await model.ask("", "Go.", Read)
    assert "Again in 1 s" in heard[0].output
    assert model.ledger.usage.calls == 1


@pytest.mark.parametrize("name", [MODEL, CLAUDE])
@pytest.mark.parametrize(
    ("failure", "requests"),
    [
        (Failure(429), 3),
        (Failure(429, headers={"Retry-After": "7200"}), 1),
        (Failure(401), 1),
        (Failure(502, "Bad Gateway", html=True), 3),
    ],
)
async def test_failures_are_retried_within_bounds_and_named(serve, name, failure, requests):
    fake = serve(failure, forever=True)
    with pytest.raises(CannotRun, match=f"HTTP {failure.status}"):
        await named(name).ask("", "Go.", Read)
    assert len(fake.requests) == requests


def context_of(limit):
    overflow = Failure(400, "This model's maximum context length is…", "context_length_exceeded")
    return lambda request: overflow if len(json.dumps(request)) > limit else READ


def long_history():
    history = [user("The report.")]
    for number in range(30):
        call = Call(f"call_{number}", "read", '{"path": "m.py"}')
        history += [Message("assistant", calls=(call,)), result(call, "x = 1; " * 400)]
    return history


async def test_an_overflow_shrinks_strictly_and_keeps_calls_with_their_results(serve):
    fake, model = serve(context_of(8000), forever=True), named()
    await model.call("", long_history(), [Read])
    assert len(fake.sizes) > 2 and all(a > b for a, b in pairwise(fake.sizes))
    messages = fake.requests[-1]["messages"]
    calls = [call["id"] for each in messages for call in each.get("tool_calls", ())]
    assert calls == [each["tool_call_id"] for each in messages if each["role"] == "tool"]
    assert calls[-1] == "call_29" and "The report." in said(messages)
    before = len(fake.requests)
    await model.call("", long_history(), [Read])
    assert len(fake.requests) == before + 1


async def test_an_overflow_that_cannot_shrink_stops(serve):
    fake = serve(context_of(10), forever=True)
    with pytest.raises(TooLong, match="longer context"):
        await named().call("", long_history(), [Read])
    assert all(a > b for a, b in pairwise(fake.sizes))


async def test_an_overflow_in_a_compatible_servers_own_words_is_one_too(serve):
    fake = serve(Failure(400, "request (24016 tokens) exceeds the available context size"), READ)
    await named().call("", long_history(), [Read])
    assert fake.sizes[1] < fake.sizes[0]


async def test_a_question_is_never_answered_on_part_of_its_prompt(serve):
    fake = serve(context_of(8000), forever=True)
    with pytest.raises(TooLong):
        await named().ask("", "A long diff. " * 1000, Read)
    assert len(fake.requests) == 1


BROKEN = '{"path":"m.py","new":"def f('


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply([("read", BROKEN)], cut_off=True), "cut off"),
        (Reply(READ, cut_off=True), "cut off"),
        ([*READ, ("read", BROKEN)], "not valid"),
        ([("read", "")], "not valid"),
        ([("read", "[]")], "not valid"),
        ([tool("shout")], "no tool `shout`"),
        ("I have fixed it.", "called no tool"),
        ("", "called no tool"),
    ],
)
async def test_a_bad_reply_is_explained_never_replayed_and_ends_after_three(serve, reply, reason):
    fake = serve(reply, READ, reply, forever=True)
    assert await named().ask("", "Go.", Read) == Read("m.py")
    assert reason in said(fake.requests[1]) and "def f(" not in said(fake.requests[1])
    with pytest.raises(Unusable, match="3 unusable replies"):
        await named().ask("", "Go.", Read)
    assert len(fake.requests) == 5


@pytest.mark.parametrize("name", ["openai:gpt-4o", CLAUDE])
async def test_a_cut_off_call_is_not_acted_on_in_the_other_apis(serve, name):
    serve(Reply([("read", '{"path":"cut')], cut_off=True), READ)
    assert await named(name).ask("", "Go.", Read) == Read("m.py")


@pytest.mark.parametrize(("budget", "key"), [({"calls": 4}, "calls"), ({"tokens": 9000}, "tokens")])
async def test_budgets_hold_with_no_price_and_no_usage(serve, budget, key):
    fake, model = serve(Reply(READ, usage=None), forever=True), named(**budget)
    with pytest.raises(OutOfBudget, match=f"`{key}`"):
        for _ in range(40):
            await model.ask("", "word " * 1000, Read)
    usage = model.ledger.usage
    assert len(fake.requests) == usage.calls == 4 and usage.tokens <= 9000
    assert usage.as_json()["cost_usd"] is None and "cost unknown" in str(usage)


async def test_calls_side_by_side_cannot_overspend(serve):
    def dearest(request):
        return Reply(READ, usage=(20, request["max_completion_tokens"]), delay=0.05)

    serve(dearest, forever=True)
    model = named("openai-chat:gpt-4o", usd=0.25)
    asks = (model.ask("", "Go.", Read) for _ in range(8))
    answers = await asyncio.gather(*asks, return_exceptions=True)
    assert {type(each) for each in answers} == {Read, OutOfBudget}
    assert 0.2 < model.ledger.usage.cost_usd <= 0.25


async def test_a_server_that_never_answers_uses_up_the_time(serve):
    serve(Reply(READ, delay=600))
    model = named(minutes=0.005)
    with pytest.raises(OutOfBudget, match="`minutes`"):
        await model.ask("", "Go.", Read)
    assert model.ledger.usage.calls == 1


async def test_describe_names_the_model_and_the_budget_and_spends_nothing(serve):
    fake = serve()
    line = await describe(Settings(model=MODEL, strong_model=CLAUDE))
    unpriced = f"{MODEL} (price unknown, so no dollar limit)"
    assert line.startswith(f"{unpriced}, then {CLAUDE}: at most $2, 40 calls")
    assert not fake.requests


@pytest.mark.parametrize(
    ("name", "cause"),
    [(None, "No model"), ("test", "provider"), ("nobody:x", "Unknown"), (CLAUDE, "ANTHROPIC_API")],
)
async def test_a_model_that_is_not_set_up_gets_the_cure(name, cause):
    with pytest.raises(UsageError) as raised:
        await describe(Settings(model=name))
    assert cause in raised.value.message and "SEATRIAL_MODEL" in raised.value.hint


async def test_a_model_that_writes_less_is_asked_for_less(serve):
    def capped(request):
        allowed = request.get("max_tokens") or request["max_completion_tokens"]
        return Failure(400, f"max_tokens is too large: {allowed}.") if allowed > 4096 else "Hi."

    fake, model = serve(Failure(409), capped, forever=True), named()
    assert [(await model.call("", [user("Hi?")])).text for _ in range(2)] == ["Hi."] * 2
    assert len(fake.requests) == 5
