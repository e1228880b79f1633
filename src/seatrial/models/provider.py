"""One request through pydantic-ai, which is slow to import: only this module does."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from pydantic_ai import exceptions as errors
from pydantic_ai import messages as wire
from pydantic_ai.direct import model_request
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.providers import infer_provider, infer_provider_class
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from seatrial.core.errors import CannotRun, UsageError
from seatrial.core.text import clip
from seatrial.models.endpoint import endpoint
from seatrial.models.failures import SET_UP, AsksTooMuch, TooLong, Transient
from seatrial.models.ledger import Usage
from seatrial.models.messages import Call, Message

RECONNECT_SECONDS = 1
# Compatible servers, such as llama.cpp's, have their own words for it and no standard code.
_OVERFLOW = re.compile("context (size|length|window)", re.IGNORECASE)
_ALLOWANCE = re.compile("max_(completion_|output_)?tokens")
_PASSING = (errors.ModelRateLimitError, errors.ModelUnavailableError, errors.ModelServerError)


def _provider(name: str) -> Any:
    if not (own := endpoint.get()):
        return infer_provider(name)
    make: Any = infer_provider_class(name)
    http = httpx2.AsyncClient(transport=own.transport, follow_redirects=False)
    return make(base_url=own.base_url, api_key=own.key, http_client=http)


@dataclass(frozen=True)
class Provider:
    name: str
    model: Model

    @classmethod
    def named(cls, name: str) -> "Provider":
        try:
            return cls(name, infer_model(name, _provider))
        except (errors.UserError, ImportError, ValueError) as error:
            reason = str(error).split("\n")[0].split(" or pass it via")[0].rstrip(".")
            raise UsageError(f"Cannot use the model {name}: {reason}.", SET_UP) from error

    def reckon(self, input_tokens: int, output_tokens: int) -> Usage:
        """A call of this size, at the dearest rate for its input."""
        tokens = RequestUsage(
            input_tokens=input_tokens, cache_write_tokens=input_tokens, output_tokens=output_tokens
        )
        return self._usage(tokens) + Usage(estimated_calls=1)

    def _usage(self, tokens: RequestUsage) -> Usage:
        cost = tokens.cost
        priced = wire.ModelResponse(
            [],
            usage=tokens,
            model_name=self.model.model_name,
            provider_name=self.model.system,
            provider_url=self.model.base_url,
        )
        with suppress(LookupError, ValueError):
            cost = priced.cost().total_price if cost is None else cost
        counts = tokens.input_tokens, tokens.output_tokens, tokens.cache_read_tokens
        return Usage(1, *counts, float(cost or 0), unpriced_calls=int(cost is None))

    async def request(
        self,
        system: str,
        messages: Sequence[Message],
        tools: Sequence[dict[str, Any]],
        most_tokens: int,
        seconds: float,
    ) -> tuple[Message, Usage | None]:
        """The reply, and its usage if the server reports it."""
        definitions = [
            ToolDefinition(
                name=each["name"],
                description=each["description"],
                parameters_json_schema=each["parameters"],
                strict=False,
            )
            for each in tools
        ]
        try:
            response = await model_request(
                self.model,
                list(_history(system, messages)),
                model_settings={
                    "max_tokens": most_tokens,
                    "timeout": seconds,
                    "max_retries": 0,
                    "cache": True,
                },
                model_request_parameters=ModelRequestParameters(function_tools=definitions),
            )
        except errors.ModelEmptyResponseError:
            return Message("assistant"), None
        except (errors.AgentRunError, errors.UserError) as error:
            raise self._explain(error) from error
        usage = self._usage(response.usage) if response.usage.input_tokens else None
        return _reply(response), usage

    def _explain(self, error: Exception) -> CannotRun:
        body = getattr(error, "body", None) or error
        if isinstance(body, dict):
            inner = body.get("error")
            body = (inner if isinstance(inner, dict) else body).get("message", body)
        said = clip(" ".join(str(body).split()), 400)
        status = getattr(error, "status_code", None)
        cause = f"{self.name} failed{f' with HTTP {status}' if status else ''}: {said}"
        overflow = status == 413 or (status == 400 and _OVERFLOW.search(said))
        if overflow or isinstance(error, errors.ModelContextWindowExceededError):
            return TooLong(cause, "Use a model with a longer context, or raise the server's.")
        if status == 400 and _ALLOWANCE.search(said):
            return AsksTooMuch(cause, "Use a model that can write longer replies.")
        match error:
            case errors.ModelAuthenticationError():
                return CannotRun(cause, "Check the provider's API key.")
            case errors.ModelNotFoundError():
                return CannotRun(cause, "Check the model's name and the server's address.")
            case errors.ModelQuotaExceededError():
                return CannotRun(cause, "Check the account's credit with the provider.")
            case errors.ModelConnectionError():
                hint = f"Check that the server at {self.model.base_url} is up."
                return Transient(cause, hint, RECONNECT_SECONDS)
            case errors.ModelAPIError() if isinstance(error, _PASSING) or status == 409:
                return Transient(cause, "Try again later.", error.retry_after)
        return CannotRun(cause, "Check that this model and its server support tool calls.")


def _history(system: str, messages: Sequence[Message]) -> Iterator[wire.ModelMessage]:
    parts: list[wire.ModelRequestPart] = [wire.SystemPromptPart(system)]
    for each in messages:
        if each.role == "user":
            parts.append(wire.UserPromptPart(each.text))
        elif each.role == "tool":
            parts.append(wire.ToolReturnPart(each.calls[0].tool, each.text, each.calls[0].id))
        else:
            yield wire.ModelRequest(parts)
            yield _response(each)
            parts = []
    yield wire.ModelRequest(parts)


def _response(reply: Message) -> wire.ModelMessage:
    if reply.native:
        return wire.ModelMessagesTypeAdapter.validate_json(reply.native)[0]
    calls = [wire.ToolCallPart(call.tool, call.arguments, call.id) for call in reply.calls]
    return wire.ModelResponse([wire.TextPart(reply.text), *calls] if reply.text else calls)


def _reply(response: wire.ModelResponse) -> Message:
    calls = tuple(
        Call(
            part.tool_call_id,
            part.tool_name,
            part.args if isinstance(part.args, str) else part.args_as_json_str(),
        )
        for part in response.tool_calls
    )
    reasoned = any(isinstance(part, wire.ThinkingPart) for part in response.parts) or any(
        part.provider_details for part in response.tool_calls
    )
    native = wire.ModelMessagesTypeAdapter.dump_json([response]).decode() if reasoned else ""
    cut_off = response.finish_reason == "length"
    return Message("assistant", response.text or "", calls, cut_off, native)
