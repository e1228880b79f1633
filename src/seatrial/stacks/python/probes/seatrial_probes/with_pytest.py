"""Streams pytest's results. It uses only the hooks that pytest 5 already had.

`Judge` lives where tests run and pins each verdict to the test's last report. `Reporter` lives
where the reports arrive, which under xdist is another process. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
import time
from typing import Any, Generator

import pytest

from . import trace
from .shared import Alarm, Channel, is_picked, load_alarm, wrong_copy

Wrapper = Generator[None, Any, None]
outermost = pytest.hookimpl(hookwrapper=True, tryfirst=True)

_UNSTABLE = (
    r"(?<=0x)[0-9a-f]{9,16}\b",
    r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}",
    time.strftime("%Y-%m-%d") + r"[ T]\d\d:\d\d:\d\d(\.\d+)?",
    re.escape(tempfile.gettempdir()) + r"/(tmp|pytest-of-)[\w.]+",
)


def stable(case: str, request: dict[str, Any]) -> str:
    """A test's parameters, less what differs from run to run."""
    case = case.replace(request["workspace"], "").replace(sys.prefix, "")
    case = re.sub("|".join(_UNSTABLE), "…", case).replace(tempfile.gettempdir(), "/tmp")
    # A set prints in the order of its hashes.
    return re.sub(
        r"(?<={)[^{}:]+(?=})", lambda found: ", ".join(sorted(found[0].split(", "))), case
    )


def identify(config: Any, nodeid: str) -> tuple[str, list[str], str]:
    """A node's file, name and case."""
    file, _, rest = nodeid.partition("::")
    name, _, case = re.sub(r"@[^\[\]]*$", "", rest).partition("[")  # @ is xdist's group
    root = getattr(config, "rootpath", None) or config.rootdir  # the latter is a legacy plugin's
    path = os.path.realpath(os.path.join(str(root), file))
    return path, name.split("::") if name else [], case[:-1]


class Judge:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request

    @outermost
    def pytest_runtest_protocol(self) -> Wrapper:
        self.alarm = Alarm(self.request["seconds"])
        self.failures: list[str] = []
        self.entered: set[int] = set()
        self.skipped, self.seconds = False, 0.0
        self.take_markers()
        yield

    def take_markers(self) -> list[int]:
        return trace.take() if self.request["trace"] else []

    @outermost
    def pytest_runtest_setup(self) -> Wrapper:
        with self.alarm.armed():
            yield

    @outermost
    def pytest_runtest_call(self) -> Wrapper:
        with self.alarm.armed():
            yield

    @outermost
    def pytest_runtest_teardown(self) -> Wrapper:
        self.entered.update(self.take_markers())
        with self.alarm.armed():
            yield

    @outermost
    def pytest_runtest_makereport(self) -> Wrapper:
        report = (yield).get_result()
        self.seconds += report.duration
        # Failures add up, so that neither a subtest nor a plugin that retries can hide one.
        if report.failed:
            self.failures.append(report.longreprtext)
        if report.when != "teardown":
            self.skipped = report.skipped
            return
        failed = self.failures or self.alarm.rang
        report.seatrial = {
            "status": "failed" if failed else "skipped" if self.skipped else "passed",
            "message": "\n\n".join(self.failures) or (self.alarm.message if failed else ""),
            "seconds": self.seconds,
            "hung": self.alarm.rang,
            "entered": sorted(self.entered) if self.request["trace"] else None,
        }


class Collector:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request

    @outermost
    def pytest_make_collect_report(self) -> Wrapper:
        with load_alarm(self.request).armed():
            yield

    @outermost
    def pytest_collection_modifyitems(self, config: Any, items: list[Any]) -> Wrapper:
        groups = self.picked(config, items)
        if self.request["picks"] is not None:
            wanted = {item for group in groups for item in group}
            items[:] = [item for item in items if item in wanted]
        yield
        kept = set(items)
        for group in groups:
            if kept.isdisjoint(group):  # the configuration deselects what was asked for
                items += group
                kept.update(group)

    def picked(self, config: Any, items: list[Any]) -> list[list[Any]]:
        picks = self.request["picks"] or ()
        by_file: dict[str, list[Any]] = {}
        for item in items if picks else ():
            file, name, _ = identify(config, item.nodeid)
            by_file.setdefault(file, []).append((item, name))
        return [
            [item for item, name in by_file.get(pick[0], ()) if is_picked(pick, name)]
            for pick in picks
        ]

    def pytest_collection_finish(self, session: Any) -> None:
        # Registered last, so that its wrappers are outside those of every conftest.py.
        session.config.pluginmanager.register(Judge(self.request))

    def pytest_sessionfinish(self, session: Any) -> None:
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["seatrial"] = wrong_copy(self.request)


class Reporter:
    def __init__(self, request: dict[str, Any], channel: Channel) -> None:
        self.request, self.channel = request, channel
        self.picks = request["picks"]
        self.files = sorted({pick[0] for pick in self.picks or () if os.path.isfile(pick[0])})
        self.failed: set[str] = set()
        self.ended = self.interrupted = self.explained = False

    def emit(self, event: str, nodeid: str, **fields: Any) -> None:
        if nodeid in self.failed:  # a plugin is trying it again
            return
        if fields.get("status") == "failed":
            self.failed.add(nodeid)
        file, name, case = identify(self.config, nodeid)
        self.channel.emit(event, file=file, name=name, case=stable(case, self.request), **fields)

    @outermost
    def pytest_load_initial_conftests(self) -> Wrapper:
        with load_alarm(self.request).armed():
            outcome = yield
        if outcome.excinfo and outcome.excinfo[0].__name__ == "ConftestImportFailure":
            for file in self.files:
                self.channel.emit("result", str(outcome.excinfo[1]), file=file, status="failed")
                self.explained = True

    @outermost
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        self.config = config
        if self.picks is not None:
            config.args = self.files
        if hasattr(config.option, "numprocesses") and 0 < len(self.files) < 4:
            config.option.numprocesses, config.option.dist = 0, "no"  # workers are slow to start
        config.pluginmanager.register(Collector(self.request))
        yield

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["seatrial"] = self.request

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if complaint := getattr(node, "workeroutput", {}).get("seatrial"):
            self.channel.emit("wrong-copy", complaint)

    def pytest_collectreport(self, report: Any) -> None:
        if report.passed:
            return
        place, name, _ = identify(self.config, report.nodeid)
        inside = [file for file in self.files if file.startswith(place + os.sep)]
        message = report.longreprtext if report.failed else ""
        for file in inside or [place]:
            self.channel.emit("result", message, file=file, name=name, status=report.outcome)

    def pytest_collection_finish(self, session: Any) -> None:
        if self.config.option.collectonly:
            for item in session.items:
                self.emit("result", item.nodeid, status="skipped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit("start", nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "seatrial"):
            self.emit("result", report.nodeid, **report.seatrial)
        elif report.when == "???":  # the process that ran it died
            self.emit("result", report.nodeid, status="failed", message=report.longreprtext)

    def pytest_keyboard_interrupt(self) -> None:
        self.interrupted = True

    def pytest_internalerror(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # A picked file that holds no tests, or does not load, is a usage error to pytest.
        normal = exitstatus in (0, 1, 5) or (exitstatus == 4 and self.picks is not None)
        self.ended = normal and not (self.interrupted or session.shouldstop or session.shouldfail)


@outermost
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Wrapper:
    options = early_config.known_args_namespace
    if hasattr(options, "no_cov"):  # coverage costs time, and changes no result
        options.no_cov = True
        args.append("--no-cov")
    yield


def pytest_configure(config: Any) -> None:
    """In a worker of xdist, this module is the only way in."""
    if request := getattr(config, "workerinput", {}).get("seatrial"):
        config.pluginmanager.register(Collector(request))


def run(request: dict[str, Any], arguments: list[str], channel: Channel) -> bool:
    reporter = Reporter(request, channel)
    if reporter.picks is not None and not reporter.files:
        return True
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    ours = ["-p", __name__, "--maxfail=0", "--continue-on-collection-errors", "--tb=short"]
    quiet = ["--color=no", "--show-capture=no"]
    pytest.main([*arguments, *ours, *quiet, *reporter.files], plugins=[reporter])
    return reporter.ended or reporter.explained
