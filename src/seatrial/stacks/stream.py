"""Reading a test run as it happens, so that a hang or a crash loses only its own test."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import msgspec

from seatrial.core.text import clip, decode
from seatrial.stacks.cases import Numbering
from seatrial.stacks.results import Request, Result, Run, Status
from seatrial.stacks.workspace import Workspace

MARK = b"\x1eseatrial "
LONGEST_LINE = 1_000_000
# A probe that can stop a hung test itself gets the time to do so.
GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Record:
    """One step of a run. A probe prints each as a line of MARK and JSON."""

    event: Literal["start", "result", "end", "error", "wrong-copy"]
    """"end" says that the runner finished normally; "error", that it failed; see also `Run`."""
    file: str = ""
    """Absolute, or from the folder that the command ran in."""
    name: tuple[str, ...] = ()
    case: str = ""
    status: Status = "failed"
    message: str = ""
    seconds: float = 0.0
    hung: bool = False
    entered: frozenset[int] | None = None


def probe_records(line: bytes) -> Sequence[Record]:
    _, mark, data = line.partition(MARK)
    try:
        return [msgspec.json.decode(data, type=Record)] if mark else []
    except msgspec.DecodeError:
        return []


class _Collector:
    def __init__(self, locate: Callable[[str], str]) -> None:
        self.locate = locate
        self.results: list[Result] = []
        self.running: dict[str, Result] = {}
        self.number = Numbering()
        self.ended, self.error, self.wrong_copy = False, "", False

    def add(self, record: Record) -> None:
        if record.event == "end":
            self.ended = True
        elif record.event in ("error", "wrong-copy"):
            self.wrong_copy |= record.event == "wrong-copy"
            self.error = clip(record.message)
        else:
            message = record.message and clip(record.message)
            result = Result(
                self.locate(record.file), record.name, record.status, record.case,
                message, record.seconds, record.hung, record.entered,
            )  # fmt: skip
            if record.event == "start":
                self.running[result.id] = result
            else:
                self.finish(result)

    def finish(self, result: Result) -> None:
        self.running.pop(result.id, None)
        self.results.append(self.number(result))


async def run_tests(
    workspace: Workspace,
    request: Request,
    argv: Sequence[str],
    *,
    command: str,
    cwd: str | None = None,
    env: Mapping[str, str] = {},
    read: Callable[[bytes], Sequence[Record]] = probe_records,
) -> Run:
    """Run a test runner, turning each line of its standard output into records with `read`.

    While a test is running, `request.test_seconds` with no record ends the run. Tests that had
    started and not ended then fail, as they do when the runner dies.
    """
    loop = asyncio.get_running_loop()
    collector = _Collector(cache(lambda file: workspace.relative(file, cwd)))
    pending, prose, start = bytearray(), bytearray(), loop.time()

    def on_stdout(chunk: bytes) -> None:
        *lines, rest = (pending + chunk).split(b"\n")
        pending[:] = rest[-LONGEST_LINE:]
        for line in lines:
            records = read(bytes(line))
            if not records and line:
                prose[:] = (prose + line + b"\n")[-4000:]
            for record in records:
                collector.add(record)
            if records and not stall.expired():
                allowed = request.test_seconds + GRACE_SECONDS
                stall.reschedule(loop.time() + allowed if collector.running else None)

    limit, hung = None, False
    try:
        async with asyncio.timeout(None) as stall:
            done = await workspace.run(
                argv, cwd=cwd, env=env, on_stdout=on_stdout, with_service=True
            )
        limit = done.limit
        why = f"was stopped by the {limit} limit" if limit else f"ended early (exit {done.code})"
        why = f"The test runner {why}.\n{clip(decode(bytes(prose + pending) + done.stderr))}"
    except TimeoutError:
        hung, why = True, f"A test did not end within {request.test_seconds:g} s."
    complete = collector.ended and not (limit or hung)
    if limit != "time":  # the whole run's time is no single test's fault
        for result in list(collector.running.values()):
            message = "The test started and never ended." if complete else why
            collector.finish(replace(result, status="failed", message=message, hung=hung))
    error = collector.error or ("" if complete else why.strip())
    return Run(
        tuple(collector.results),
        command,
        loop.time() - start,
        error,
        limit,
        wrong_copy=collector.wrong_copy,
    )
