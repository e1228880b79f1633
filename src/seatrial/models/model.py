"""The one way to call a model: within a budget, with no secret, and never twice for one reply."""

import asyncio
import json
import sysconfig
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from seatrial.core import deadline, events
from seatrial.core.config import Settings
from seatrial.core.errors import CannotRun, SeatrialError, UsageError
from seatrial.core.paths import config_file
from seatrial.core.text import clip, plain
from seatrial.models.failures import SET_UP, AsksTooMuch, TooLong, Transient, Unusable
from seatrial.models.ledger import Exchange, Ledger, Usage, describe_budget
from seatrial.models.messages import Message, name_of, schema_of, shortened, size, user

if TYPE_CHECKING:
    from seatrial.models.provider import Provider

LONGEST_REPLY = 16_000
SHORTEST_REPLY = 1_000
BYTES_PER_TOKEN = 3
"""Fewer than code and prose really have, so that estimates err on the dear side."""
MOST_BAD_REPLIES = 3
BACKOFF_SECONDS = (0.5, 2, 8, 20)
Schemas = list[dict[str, Any]]
T = TypeVar("T")


def chosen(settings: Settings) -> str:
    if not settings.model:
        raise UsageError("No model is set up.", SET_UP)
    return settings.model


async def describe(settings: Settings) -> str:
    """The models and the budget, in a line. It spends nothing; a UsageError gives the cure."""
    ledger = Ledger(settings.budget)
    names = filter(None, (chosen(settings), settings.strong_model))
    return await introduce([Model(name, ledger) for name in names])


async def introduce(models: Sequence["Model"]) -> str:
    unpriced = {each.name: (await each.connect()).reckon(1, 1).unpriced_calls for each in models}
    names = (name + " (price unknown, so no dollar limit)" * n for name, n in unpriced.items())
    budget = describe_budget(models[0].ledger.budget, priced=not all(unpriced.values()))
    return f"{', then '.join(names)}: {budget}"


def _load(name: str) -> "Provider":
    if ":" not in name:
        raise UsageError(f"The model's name, {name}, does not start with its provider.", SET_UP)
    from seatrial.models.provider import Provider

    return Provider.named(name)


@dataclass
class Model:
    """Calls raise OutOfBudget, Unusable, or CannotRun where the provider fails."""

    name: str
    ledger: Ledger
    _provider: "Provider | None" = field(default=None, init=False)
    _room: int | None = field(default=None, init=False)
    """The bytes of conversation to keep within, once the server has refused more."""
    _longest: int = field(default=LONGEST_REPLY, init=False)

    async def connect(self) -> "Provider":
        """Check the name and the key, sending nothing. Other work goes on meanwhile."""
        # Python 3.11 fills these in with no lock: the imports would race with an install's uv.
        sysconfig.get_config_vars()
        self._provider = self._provider or await asyncio.to_thread(_load, self.name)
        return self._provider

    async def ask(self, system: str, prompt: str, shape: type[T], key: str = "") -> T:
        """An answer as an instance of the dataclass `shape`, whose docstring the model reads.

        A prompt that does not fit raises TooLong: a verdict on part of it would pass for the whole.
        """
        reply = await self.call(system, [user(prompt)], [shape], key, whole=True)
        return reply.calls[0].parse([shape])

    async def call(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[type] = (),
        key: str = "",
        *,
        whole: bool = False,
    ) -> Message:
        """The next reply: complete, and where there are tools, with calls that all parse.

        A reply that the ledger already holds under `key` is given again, at no cost. A
        conversation too long for the model is shortened, unless it has to be seen `whole`.
        """
        key = key or uuid.uuid4().hex[:8]
        asked, schemas = list(messages), [schema_of(tool) for tool in tools]
        for attempt in range(MOST_BAD_REPLIES):
            name = f"{key}, again {attempt}" if attempt else key
            if name not in self.ledger.spent.exchanges:
                await self._exchange(name, system, asked, schemas, whole)
            reply = self.ledger.spent.exchanges[name].reply
            if not (fault := _fault(reply, tools)):
                return reply
            # Broken calls stay out of the history, where servers refuse them and models copy them.
            said = Message("assistant", clip(reply.text, 2000).strip() or "(no usable reply)")
            asked += [said, user(f"Nothing in that reply was carried out. {fault}")]
        message = f"{self.name} gave {MOST_BAD_REPLIES} unusable replies in a row. {fault}"
        raise Unusable(message, "Use a more capable model, on a server that supports tool calls.")

    async def _exchange(
        self, key: str, system: str, messages: Sequence[Message], schemas: Schemas, whole: bool
    ) -> None:
        clean = [m if m.role == "assistant" else replace(m, text=plain(m.text)) for m in messages]
        start = max((i + 1 for i, m in enumerate(clean) if m.role == "assistant"), default=0)
        system = plain(system)
        prompt = "\n\n".join([system] * (not start) + [each.text for each in clean[start:]])
        while True:
            sent = clean if whole or self._room is None else shortened(clean, self._room)
            longest = self._longest  # candidates that are refused side by side halve it once
            try:
                reply, usage = await self._patiently(system, sent, schemas)
            except AsksTooMuch:
                if (longest := longest // 2) < SHORTEST_REPLY:
                    raise
                self._longest = min(self._longest, longest)
            except TooLong:
                room = size(sent) * 2 // 3
                if whole or size(shortened(clean, room)) >= size(sent):
                    raise
                self._room = room
                events.emit("model", "note", "Its context is full: sending less.")
            else:
                deadline.progress()
                return self.ledger.charge(usage, {key: Exchange(self.name, prompt, reply)})

    async def _patiently(
        self, system: str, messages: Sequence[Message], schemas: Schemas
    ) -> tuple[Message, Usage]:
        for backoff in BACKOFF_SECONDS:
            try:
                return await self._request(system, messages, schemas)
            except Transient as error:
                wait = backoff if error.retry_after is None else error.retry_after
                if wait >= self.ledger.seconds_left:
                    raise
                events.emit("model", "note", f"{clip(error.message, 160)} Again in {wait:g} s.")
                with self.ledger.holding(Usage()):
                    await asyncio.sleep(wait)
        return await self._request(system, messages, schemas)

    async def _request(
        self, system: str, messages: Sequence[Message], schemas: Schemas
    ) -> tuple[Message, Usage]:
        provider, ledger = await self.connect(), self.ledger
        tokens = (len(system) + len(json.dumps(schemas)) + size(messages)) // BYTES_PER_TOKEN
        most = self._affordable(provider, tokens)
        seconds = min(ledger.seconds_left, ledger.budget.reply_minutes * 60)
        try:
            with ledger.holding(provider.reckon(tokens, most)):
                async with asyncio.timeout(seconds):
                    reply, usage = await provider.request(
                        system, messages, schemas, most, seconds + 1
                    )
        except (TimeoutError, asyncio.CancelledError) as error:
            ledger.charge(provider.reckon(tokens, 0), {})  # it was sent, and may well be billed
            raise self._too_slow() if isinstance(error, TimeoutError) else error from None
        return reply, usage or provider.reckon(tokens, size([reply]) // BYTES_PER_TOKEN)

    def _too_slow(self) -> SeatrialError:
        if self.ledger.seconds_left <= 0:
            return self.ledger.out_of_time()
        message = f"{self.name} gave no reply in {self.ledger.budget.reply_minutes:g} minutes."
        hint = f"Check its server, or raise `reply_minutes` under [budget] in {config_file()}."
        return CannotRun(message, hint)

    def _affordable(self, provider: "Provider", input_tokens: int) -> int:
        """The longest reply that the budget can pay for, so that no call overspends it."""
        # Some servers count the reply's allowance against the context.
        most = self._longest if self._room is None else self._room // BYTES_PER_TOKEN // 2
        most = max(SHORTEST_REPLY, min(most, self._longest))
        while refusal := self.ledger.refusal(provider.reckon(input_tokens, most)):
            if (most := most // 2) < SHORTEST_REPLY:
                raise refusal
        return most


def _fault(reply: Message, tools: Sequence[type]) -> str:
    if reply.cut_off:
        return "It was cut off at the length limit: send less at a time."
    if not tools:
        return "" if reply.text.strip() else "It was empty."
    if not reply.calls:
        return f"It called no tool: answer by calling {' or '.join(map(name_of, tools))}."
    try:
        for call in reply.calls:
            call.parse(tools)
    except ValueError as error:
        return str(error)
    return ""
