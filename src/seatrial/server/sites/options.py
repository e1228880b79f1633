"""What a scaffold task may ask for, beside its brief."""

from typing import Any

from seatrial.core.errors import UsageError
from seatrial.server.errors import Refusal
from seatrial.site.order import Order
from seatrial.site.placing import DEFAULT_FOLDER, folder_of


def screen(brief: str, options: dict[str, Any]) -> None:
    """Refuse at once what the worker would."""
    try:
        Order.of(options.get("brand"), brief)
        folder_of(options.get("folder", DEFAULT_FOLDER))
    except UsageError as error:
        raise Refusal("INVALID", error.message, error.hint) from error
