"""Loaded by schemathesis, for test_fuzz.py."""

import json
import os
import re
import zlib
from urllib.parse import quote

import schemathesis

KNOWN = json.loads(os.environ["FUZZ_KNOWN"])


def confined(value, name=""):
    """Every address leads to the test's own GitHub, with the generated text as its end."""
    if isinstance(value, dict):
        return {key: confined(each, key) for key, each in value.items()}
    if isinstance(value, str) and (name.endswith("url") or "://" in value):
        end = quote(value, safe="", errors="replace") if len(value) % 2 else value
        return f"{KNOWN['site']}/acme/{end}"
    return value


@schemathesis.hook
def before_call(context, case, kwargs):
    if case.path == "/v1/tasks" and isinstance(case.body, dict) and len(case.body) % 3:
        # Which fields a type of task needs is not in the schema, so most would be refused early.
        case.body = {"repo_url": "shop", "prompt": "It crashes"} | case.body
    case.body = confined(case.body)
    # A made-up id gets no further than 404, and the stream of an open task would never end.
    for name, value in (case.path_parameters or {}).items():
        if re.fullmatch(r"[\da-f-]{32,36}", str(value), re.IGNORECASE):
            ids = KNOWN.get("ended" if case.path.endswith("/stream") else name, [value])
            case.path_parameters[name] = ids[
                zlib.crc32(f"{value}{case.body!a}".encode()) % len(ids)
            ]


@schemathesis.check
def no_server_error(context, response, case):
    no_worker = (case.path, response.status_code) == ("/health", 503)
    assert response.status_code < 500 or no_worker, "A server error"
