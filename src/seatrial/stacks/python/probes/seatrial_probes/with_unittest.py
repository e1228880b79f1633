"""Streams the results of whatever runs its tests through unittest's runner, as Django does."""

from __future__ import annotations

import importlib
import os
import re
import sys
import traceback
import unittest
from contextlib import ExitStack
from typing import Any, Callable, Iterator
from unittest.util import strclass

from . import trace
from .shared import Alarm, Channel, clock, is_picked, load_alarm

ORIGINAL_RUN = unittest.TextTestRunner.run


def flatten(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for child in suite:
            yield from flatten(child)
    else:
        yield suite


def module_file(name: str) -> str:
    """Where a module is, even one that failed to load."""
    if file := getattr(sys.modules.get(name), "__file__", None):
        return os.path.realpath(str(file))
    stems = [os.path.join(folder, *name.split(".")) for folder in sys.path]
    files = [stem + end for stem in stems for end in (".py", "/__init__.py")]
    return os.path.realpath(next(filter(os.path.exists, files), name))


def identify(test: Any) -> tuple[str, list[str]]:
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # stands for a module that did not load
        return getattr(test, "file", None) or module_file(test._testMethodName), []
    if hasattr(test, "_dt_test"):
        return os.path.realpath(test._dt_test.filename), [test._dt_test.name]
    if hasattr(test, "_testFunc"):
        return module_file(test._testFunc.__module__), [test._testFunc.__name__]
    classes = kind.__qualname__.rpartition("<locals>.")[2].split(".")
    return module_file(kind.__module__), [*classes, getattr(test, "_testMethodName", "runTest")]


def module_name(file: str) -> str:
    """The name by which discovery would import a file. Its root is put on the path."""
    root, parts = os.path.dirname(file), [os.path.basename(file)[:-3]]
    while os.path.exists(os.path.join(root, "__init__.py")):
        root, package = os.path.split(root)
        parts.insert(0, package)
    if root not in sys.path:
        sys.path.insert(0, root)
    return ".".join(part for part in parts if part != "__init__")


def load(file: str) -> Any:
    loader: Any = unittest.loader
    name, suite = module_name(file), unittest.TestSuite
    try:
        return unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))
    except unittest.SkipTest as reason:
        return loader._make_skipped_test(name, reason, suite)
    except BaseException:
        return loader._make_failed_import_test(name, suite)[0]


class Result(unittest.TestResult):
    def __init__(self, tests: list[Any], request: dict[str, Any], channel: Channel) -> None:
        super().__init__()
        self.request, self.channel, self.waiting = request, channel, dict(enumerate(tests))
        self.numbers = {id(test): number for number, test in self.waiting.items()}
        self.timer, self.current = ExitStack(), None

    def arm(self, alarm: Alarm) -> None:
        self.timer.close()
        self.alarm = alarm
        self.timer.enter_context(alarm.armed())

    def emit(self, event: str, test: Any, **fields: Any) -> None:
        self.waiting.pop(self.numbers.get(id(test), -1), None)
        file, name = identify(test)
        self.channel.emit(event, file=file, name=name, **fields)

    def startTest(self, test: Any) -> None:
        super().startTest(test)
        self.current, self.started, self.status = test, clock(), "passed"
        self.messages: list[str] = []
        self.emit("start", test)
        self.arm(Alarm(self.request["seconds"]))

    def stopTest(self, test: Any) -> None:
        self.timer.close()
        super().stopTest(test)
        if self.current is test:
            hung, self.current = self.alarm.rang, None
            self.emit(
                "result",
                test,
                status="failed" if hung or self.messages else self.status,
                message="\n".join(self.messages) or (self.alarm.message if hung else ""),
                seconds=clock() - self.started,
                hung=hung,
                entered=trace.take() if self.request["trace"] else None,
            )
        self.arm(load_alarm(self.request))  # for the set-up of the next class

    def outside_tests(self, holder: Any, status: str, message: str) -> None:
        """A class or a module was not set up, which its tests share, or not torn down."""
        found = re.fullmatch(r"(\w+) \((.*)\)", holder.id())
        if not found:  # Python 3.12.1 skips a test without starting it
            return self.emit("result", holder, status=status, message=message)
        step, owner = found.groups()
        if step.startswith("tearDown"):
            module, _, name = owner.rpartition(".") if step.endswith("Class") else (owner, "", "")
            file, names = module_file(module), [name, step] if name else [step]
            return self.channel.emit("result", message, file=file, name=names, status=status)
        for test in list(self.waiting.values()):
            if owner in (type(test).__module__, strclass(type(test))):
                self.emit("result", test, status=status, message=message, hung=self.alarm.rang)
        return None

    def addError(self, test: Any, err: Any) -> None:
        self.timer.close()
        super().addError(test, err)
        if self.current:
            self.messages.append(self.errors[-1][1])
        else:
            self.outside_tests(test, "failed", self.errors[-1][1])
        self.arm(self.alarm if self.current else load_alarm(self.request))

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.messages.append(subtest._subDescription())
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        if self.current is test:
            self.status = "skipped"
        elif not self.current:
            self.outside_tests(test, "skipped", "")

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self.status = "skipped"

    def addUnexpectedSuccess(self, test: Any) -> None:
        self.messages.append("The test passed, but is marked as an expected failure.")


class Session:
    def __init__(self, request: dict[str, Any], channel: Channel) -> None:
        self.request, self.channel, self.picks = request, channel, request["picks"]
        self.by_file: dict[str, list[Any]] = {}
        for pick in self.picks or ():
            self.by_file.setdefault(pick[0], []).append(pick)
        self.files = sorted(filter(os.path.isfile, self.by_file))
        self.running = self.ended = False

    def select(self, suite: Any) -> list[Any]:
        """The picked tests of `suite`, and those of picked files that it leaves out."""
        found = [(test, *identify(test)) for test in flatten(suite)]
        for file in sorted(set(self.files) - {file for _, file, _ in found}):
            with load_alarm(self.request).armed():
                tests = flatten(load(file)) if file.endswith(".py") else ()
            found += [(test, *identify(test)) for test in tests]
        return [test for test, file, name in found if self.asking(file, name)]

    def asking(self, file: str, name: list[str]) -> list[Any]:
        """The picks that ask for a test. Any of a file's does for its failure to load."""
        return [each for each in self.by_file.get(file, ()) if not name or is_picked(each, name)]

    def finds_every_name(self, tests: list[Any]) -> bool:
        met = {pick for test in tests for pick in self.asking(*identify(test))}
        return all(pick in met for file in self.files for pick in self.by_file[file] if pick[1:])

    def narrow_discovery(self) -> None:
        """Have it load the picked files alone: all of Django's take ten times as long."""
        loader: Any = unittest.TestLoader
        matches = loader._match_path

        def is_wanted(instance: Any, name: str, path: str, pattern: str) -> bool:
            # A runner sets up only what the tests that it found need, such as a database.
            finds_all = all(matches(instance, os.path.basename(f), f, pattern) for f in self.files)
            picked = os.path.realpath(path) in self.by_file
            return bool(matches(instance, name, path, pattern)) and (picked or not finds_all)

        loader._match_path = is_wanted

    def run(self, suite: Any) -> Result:
        if self.picks is not None:
            suite = unittest.TestSuite(self.select(suite))
        tests = list(flatten(suite))
        result = Result(tests, self.request, self.channel)
        if self.request["collect"]:
            suite = unittest.TestSuite(test for test in tests if not identify(test)[1])
            for test in tests:
                if identify(test)[1]:
                    result.emit("result", test, status="skipped")
        self.running, self.ended = True, False
        trace.take()
        with result.timer:
            result.arm(load_alarm(self.request))
            suite(result)
        self.running, self.ended = False, not result.shouldStop
        return result


def run(
    request: dict[str, Any], command: list[str], channel: Channel, start: Callable[[Any], None]
) -> bool:
    session = Session(request, channel)

    def run_suite(runner: Any, suite: Any) -> Any:
        return ORIGINAL_RUN(runner, suite) if session.running else session.run(suite)

    unittest.TextTestRunner.run = run_suite  # type: ignore[method-assign, assignment]
    if session.picks is not None and command[:2] == ["-m", "unittest"]:
        # Loading the picked files is enough, unless their tests are put together elsewhere.
        tests = session.select(unittest.TestSuite())
        if session.finds_every_name(tests):
            session.run(unittest.TestSuite(tests))
            return session.ended
    elif session.files:
        session.narrow_discovery()
    try:
        start(command)
    except Exception:
        if session.running or session.ended or not session.files:
            raise
        for file in session.files:
            channel.emit("result", traceback.format_exc(), file=file, status="failed")
        return True
    return session.ended
