"""How a model call can fail, other than by its budget."""

from seatrial.core.errors import CannotRun, SeatrialError

SET_UP = """\
Name one with --model, SEATRIAL_MODEL or `model` in your settings, and set its key:
  export SEATRIAL_MODEL=anthropic:claude-sonnet-5-6 ANTHROPIC_API_KEY=…
  export SEATRIAL_MODEL=openai:gpt-6.2-sol OPENAI_API_KEY=…
  export SEATRIAL_MODEL=openai-chat:NAME OPENAI_BASE_URL=http://localhost:11434/v1
The last form is for any compatible server, such as Ollama or vLLM."""


class TooLong(CannotRun):
    """The request does not fit the model's context."""


class AsksTooMuch(CannotRun):
    """The model cannot write as long a reply as the request allows it."""


class Transient(CannotRun):
    """The same request may succeed later."""

    def __init__(self, message: str, hint: str, retry_after: float | None) -> None:
        super().__init__(message, hint)
        self.retry_after = retry_after


class Unusable(SeatrialError):
    """The model answers, but not in a way that can be acted on."""
