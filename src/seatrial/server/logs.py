"""Structured logs: one JSON object a line, on standard error, with no secret."""

import json
import logging
from datetime import UTC, datetime

from seatrial.core.secrets import redact

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "color_message"}


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(super().format(record)),
        }
        extra = {key: value for key, value in vars(record).items() if key not in _BUILT_IN}
        return json.dumps(line | extra, default=str)


def start_logging() -> None:
    """Libraries are heard only from their warnings up, as their notes may hold addresses."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("seatrial").setLevel(logging.INFO)
