"""Running `go test`, and running it again for the tests that a panic or a hang cut off."""

import posixpath
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from seatrial.core.text import clip, decode
from seatrial.stacks import stream
from seatrial.stacks.cases import UNBUILT, numbered
from seatrial.stacks.folders import relative
from seatrial.stacks.go.language import ENTERED, MOST_REPORTS, GoLanguage
from seatrial.stacks.results import Pick, Request, Result, Run, Status
from seatrial.stacks.stream import Record
from seatrial.stacks.workspace import Workspace

OUTSIDE_TESTS = ("TestMain",)
"""The name given to a failure of a test program that is no single test's."""
_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_LISTING = '{{.ImportPath}}\t{{.Dir}}\t{{join .TestGoFiles "\t"}}\t{{join .XTestGoFiles "\t"}}'
_FRAMING = re.compile(r"\s*(=== (RUN|PAUSE|CONT|NAME)|--- (PASS|FAIL|SKIP))|(FAIL|PASS)\b|\n$")
_MARKER = re.compile(rf"{ENTERED} (\d+)")


@dataclass(frozen=True)
class Command:
    flags: tuple[str, ...]
    """Each with its value, as in -tags=x."""
    patterns: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(["go", "test", *self.flags, *self.patterns])

    @property
    def build_flags(self) -> list[str]:
        return [each for each in self.flags if re.match(r"--?(tags|race|mod|trimpath)\b", each)]


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0
    import_path: str = ""
    failed_build: str = ""


@dataclass
class _Package:
    path: str
    files: Sequence[str]
    homes: Mapping[str, str]
    """The file of each test function."""
    picked: Sequence[str] | None
    done: set[str] = field(default_factory=set)
    """The test functions that need not run again."""


@dataclass
class _Progress:
    """What one test program has said so far. Tests go by Go's own names, and the program by ""."""

    said: defaultdict[str, str] = field(default_factory=lambda: defaultdict(str))
    entered: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    reports: Counter[int] = field(default_factory=Counter)
    running: set[str] = field(default_factory=set)
    paused: set[str] = field(default_factory=set)
    finished: list[tuple[str, Status, float]] = field(default_factory=list)
    status: Status | None = None
    started: bool = False
    unbuilt: str | None = None


class _Reader:
    """Keeps each package's progress. Its records only let the stream notice a hang."""

    def __init__(self) -> None:
        self.packages: defaultdict[str, _Progress] = defaultdict(_Progress)
        self.built: defaultdict[str, str] = defaultdict(str)

    def __call__(self, line: bytes) -> Sequence[Record]:
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.DecodeError:
            # Before Go 1.24, the compiler's complaints are plain text.
            self.built[""] = _kept(self.built[""] + decode(line) + "\n")
            if failed := re.match(r"FAIL\t(\S+) \[(build|setup) failed\]", decode(line)):
                self.packages[failed[1]].unbuilt = self.built[""]
                self.packages[failed[1]].status = "failed"
            return ()
        if event.action == "build-output":
            self.built[event.import_path] = _kept(self.built[event.import_path] + event.output)
        return self._step(self.packages[event.package], event) if event.package else ()

    def _step(self, progress: _Progress, event: _Event) -> Sequence[Record]:
        if event.action == "output":
            self._hear(progress, event.test, event.output)
        elif event.action in ("start", "run"):
            progress.started = True
            progress.running |= {event.test} - {""}
            return [Record("start", name=(event.package, event.test))]
        elif event.action == "pause":
            progress.paused.add(event.test)
        elif event.action == "cont":
            progress.paused.discard(event.test)
        elif (status := _STATUS.get(event.action)) and event.test:
            progress.running.discard(event.test)
            progress.finished.append((event.test, status, event.elapsed))
            return [Record("result", name=(event.package, event.test))]
        elif status:
            progress.status = status
            if event.failed_build:
                progress.unbuilt = self.built[event.failed_build]
            return [Record("result", name=(event.package, t)) for t in ("", *progress.running)]
        return ()

    def _hear(self, progress: _Progress, test: str, text: str) -> None:
        if marker := _MARKER.match(text):
            progress.reports[int(marker[1])] += 1
            while test:
                progress.entered[test].add(int(marker[1]))
                test = test.rpartition("/")[0]
        elif not test and re.search(r"\[(build|setup) failed\]$", text):
            progress.unbuilt = self.built[""]
        elif not _FRAMING.match(text):
            progress.said[test] = _kept(progress.said[test] + text)


def _kept(text: str) -> str:
    return text if len(text) < 8000 else text[:2000] + text[-2000:]


async def run_go_tests(workspace: Workspace, request: Request, command: Command) -> Run:
    patterns = command.patterns
    if request.picks is not None:
        picked = {posixpath.dirname(p.file) for p in request.picks if p.file in workspace.tree}
        patterns = tuple(f"./{relative(p, workspace.folder)}" for p in picked)
    if not patterns:
        return Run(command=str(command))
    listing = bytearray()
    argv = ["go", "list", "-e", "-f", _LISTING, *command.build_flags, *sorted(patterns)]
    done = await workspace.run(argv, on_stdout=listing.extend)
    if not done.ok:
        return Run(command=str(command), error=clip(done.output), limit=done.limit)
    listed = (_package(workspace, request, line) for line in decode(bytes(listing)).splitlines())
    pending = [each for each in listed if each.files and each.picked != []]
    results: list[Result] = []
    seconds = done.seconds
    while pending:
        # One command takes one selection, so packages that differ in theirs run apart.
        batch = [each for each in pending if _selection(each) == _selection(pending[0])]
        pending = [each for each in pending if each not in batch]
        run, unfinished = await _attempt(workspace, request, command, batch)
        results, seconds = [*results, *run.results], seconds + run.seconds
        if run.error:
            return Run(numbered(results), str(command), seconds, run.error, run.limit)
        pending += unfinished
    return Run(numbered(results), str(command), seconds)


def _package(workspace: Workspace, request: Request, line: str) -> _Package:
    path, folder, *names = line.split("\t")
    files = [workspace.relative(f"{folder}/{name}") for name in names if name]
    tests = [
        Pick(file, test.name)
        for file in files
        for test in GoLanguage().tests_in(file, workspace.tree.read(file))
    ]
    homes = {test.name[0]: test.file for test in tests}
    if request.picks is None:
        return _Package(path, files, homes, None)
    picks = set(request.picks)
    return _Package(path, files, homes, [t.name[0] for t in tests if {t, Pick(t.file)} & picks])


def _selection(package: _Package) -> list[str]:
    if package.picked is not None:
        return [f"-run=^({'|'.join(each for each in package.picked if each not in package.done)})$"]
    return [f"-skip=^({'|'.join(sorted(package.done))})$"] if package.done else []


async def _attempt(
    workspace: Workspace, request: Request, command: Command, batch: Sequence[_Package]
) -> tuple[Run, list[_Package]]:
    """One `go test`: its results, and the packages that still have tests to run."""
    reader, before = _Reader(), sum(len(each.done) for each in batch)
    # Tests that run side by side would be credited with each other's markers.
    flags = [*command.flags, *_selection(batch[0]), *(["-parallel=1"] if request.trace else [])]
    argv = ["go", "test", "-json", "-count=1", "-timeout=0", *flags, *(p.path for p in batch)]
    merged = ["sh", "-c", 'exec "$@" 2>&1', "sh", *argv]
    run = await stream.run_tests(workspace, request, merged, command=str(command), read=reader)
    hang = next((each.message for each in run.results if each.hung), "")
    results: list[Result] = []
    unfinished = []
    for package in batch:
        progress, known = reader.packages[package.path], len(package.done)
        if run.limit == "time" or not (progress.status or (progress.started and hang)):
            results += _finished(package, progress, request)
            unfinished.append(package)
            continue
        results += _results(package, progress, request, "" if progress.status else hang)
        left = set(package.homes if package.picked is None else package.picked) - package.done
        if left and progress.status != "passed" and len(package.done) > known:
            unfinished.append(package)
    stuck = len(unfinished) == len(batch) and sum(len(each.done) for each in batch) == before
    error = run.error if run.limit or stuck else ""
    return replace(run, results=tuple(results), error=error), unfinished


def _results(package: _Package, progress: _Progress, request: Request, hang: str) -> list[Result]:
    if progress.unbuilt is not None:
        message = clip(f"{UNBUILT}\n{progress.unbuilt}")
        return [Result(file, (), "failed", message=message) for file in _files(package)]
    results = _finished(package, progress, request)
    # A test that panics is reported as failed. Those that ran beside it then run again.
    blamed = any(
        status == "failed" and re.search(r"^panic: ", progress.said[test], re.MULTILINE)
        for test, status, _ in progress.finished
    )
    active = set() if blamed else progress.running - progress.paused
    active |= {test.partition("/")[0] for test in active} & progress.running
    why = hang or "The test program ended during this test."
    for test in sorted(active):
        result = _result(package, progress, test, "failed", request)
        message = clip(f"{why}\n{result.message}\n{progress.said['']}")
        results.append(replace(result, message=message, hung=bool(hang)))
    package.done |= {test for test in active if "/" not in test}
    again = {(test,) for test in progress.running - active if "/" not in test}
    if progress.status not in ("passed", "skipped") and all(r.status != "failed" for r in results):
        message = clip(f"{hang}\n{progress.said['']}")
        name, files = (OUTSIDE_TESTS, package.files[:1]) if results else ((), _files(package))
        results += [Result(f, name, "failed", message=message, hung=bool(hang)) for f in files]
    return [each for each in results if each.name not in again]


def _files(package: _Package) -> Sequence[str]:
    tests = package.homes if package.picked is None else package.picked
    return sorted({package.homes[test] for test in tests}) or package.files


def _finished(package: _Package, progress: _Progress, request: Request) -> list[Result]:
    package.done |= {test for test, _, _ in progress.finished if "/" not in test}
    return [
        replace(_result(package, progress, test, status, request), seconds=seconds)
        for test, status, seconds in progress.finished
    ]


def _result(
    package: _Package, progress: _Progress, test: str, status: Status, request: Request
) -> Result:
    name, _, case = test.partition("/")
    said = ""
    if status == "failed":
        # What a test's subtests said is why it failed, and a panic is printed under its parent.
        said = "".join(
            text
            for other, text in progress.said.items()
            if f"{other}/".startswith(f"{test}/") or (other == name and "panic: " in text)
        )
    entered = frozenset(progress.entered[test])
    silenced = not entered and MOST_REPORTS in progress.reports.values()
    return Result(
        package.homes.get(name, package.files[0]),
        (name,),
        status,
        case,
        clip(said),
        entered=entered if request.trace and not silenced else None,
    )
