from contextlib import ExitStack

import pytest

from seatrial.core.config import Budget
from seatrial.models.failures import Unusable
from seatrial.models.ledger import Ledger, OutOfBudget
from seatrial.models.model import Model
from seatrial.site.writer import write
from tests.fake_model import MODEL, Failure, FakeModel, said, tool
from tests.site.samples import order, reply, written

BOAST = "Loved by 9,000 gardeners"
BOASTFUL = reply("fern", {"tagline": BOAST})


@pytest.fixture
def scripted(monkeypatch):
    with ExitStack() as stack:

        def make(*script, calls=40):
            fake = stack.enter_context(FakeModel(*script, forever=True))
            for name, value in fake.env.items():
                monkeypatch.setenv(name, value)
            return fake, Model(MODEL, Ledger(Budget(calls=calls)))

        yield make


async def test_an_honest_site_takes_one_call_and_is_never_paid_for_twice(scripted):
    fake, model = scripted(reply("fern"))
    assert await write(order("fern"), model) == written("fern")
    assert await write(order("fern"), Model(MODEL, Ledger(Budget(), model.ledger.spent)))
    assert len(fake.requests) == 1
    assert order("fern").brief in said(fake.requests[0])


async def test_the_second_call_rewrites_what_the_brief_does_not_back(scripted):
    texts = [{"number": 1, "text": "Flowers in season"}, {"number": 7, "text": "Unasked"}]
    fake, model = scripted(BOASTFUL, [tool("rewrites", texts=texts)])
    assert await write(order("fern"), model) == written("fern", {"tagline": "Flowers in season"})
    assert f"1. {BOAST}\n   Not backed: Loved by; 9,000" in said(fake.requests[1])


@pytest.mark.parametrize(
    "script", [("Sure!", BOASTFUL), (BOASTFUL, "Sure!"), (BOASTFUL, Failure(401))]
)
async def test_there_is_no_third_call_and_the_site_is_kept(scripted, script):
    fake, model = scripted(*script)
    assert (await write(order("fern"), model)).tagline == BOAST
    assert len(fake.requests) == 2


@pytest.mark.parametrize("colour", ["red;}body{display:none", "#112233\n"])
async def test_two_unusable_replies_end_it(scripted, colour):
    fake, model = scripted(reply("fern", {"look.brand_colour": colour}))
    with pytest.raises(Unusable, match="no usable site in 2 calls"):
        await write(order("fern"), model)
    assert len(fake.requests) == 2


async def test_a_smaller_budget_holds(scripted):
    fake, model = scripted("Sure!", calls=1)
    with pytest.raises(OutOfBudget):
        await write(order("fern"), model)
    assert len(fake.requests) == 1
