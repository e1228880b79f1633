"""Any test runner, through a configured command and the JUnit XML that it writes."""

import glob
import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from xml.etree import ElementTree

from seatrial.core.process import Completed
from seatrial.core.text import clip
from seatrial.repo.syntax import language_of
from seatrial.repo.tree import File
from seatrial.stacks.cases import UNBUILT, numbered, picked
from seatrial.stacks.custom_language import CustomLanguage
from seatrial.stacks.folders import within
from seatrial.stacks.problems import read_check
from seatrial.stacks.results import Request, Result, Run, Status
from seatrial.stacks.workspace import Workspace

# Surefire writes flaky… for a test that failed and then passed when it was tried again.
_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
_NOT_RUN = ("skipped", "disabled", "notrun")
_CALL = re.compile(r"([\w$]+)(?:\([^()]*\)|\{[^{}]*\})?(?:\[(.*)\])?", re.DOTALL)
_WORD_OR_TITLE = re.compile(r"""(["'`])(.{1,200}?)\1|\w+""")
_LIKE_A_TEST = re.compile(r"(?i:test|spec)|\.(t|bats)$")


async def run_command(
    workspace: Workspace, request: Request, command: str, junit: str | None
) -> Run:
    """Run the whole command, whatever is picked, and keep the picked results."""
    if junit:
        pattern = posixpath.normpath(posixpath.join(glob.escape(workspace.folder), junit))
        # A report that the tree holds, or that an install left, says nothing about this run.
        # It is emptied and not deleted, which would take with it a folder that the runner needs.
        stale = dict.fromkeys(await workspace.lease.read(pattern), File(b""))
        await workspace.lease.lay(stale)
    done = await workspace.run(["sh", "-c", command], with_service=True)
    run = Run((), command, done.seconds, limit=done.limit)
    if done.limit or (done.code in (126, 127) and not junit):
        return replace(run, error=clip(done.output) or f"The command ended with {done.code}.")
    if not junit:
        status: Status = "passed" if done.ok else "failed"
        result = Result("", (command,), status, message="" if done.ok else clip(done.output))
        return replace(run, results=(result,), per_test=False)
    written = (await workspace.lease.read(pattern)).items()
    reports = {path: data for path, data in written if data or path not in stale}
    results, error = _read(reports, _Files(workspace))
    if not (error or done.ok or any(each.status == "failed" for each in results)):
        unbuilt = _unbuilt(workspace, request, done, results)
        if unbuilt and request.picks is not None:
            return replace(run, results=picked([*results, *unbuilt], request.picks))
        results += unbuilt
        error = f"The command ended with {done.code}, but no report shows a failed test."
    elif not reports:
        error = f"The command wrote no file that matches {junit}: check `junit` in seatrial.toml."
    error = error and f"{error}\n{clip(done.output)}".strip()
    return replace(run, results=picked(results, request.picks), error=error)


def _unbuilt(
    workspace: Workspace, request: Request, done: Completed, results: Sequence[Result]
) -> list[Result]:
    """The files that a compiler named, and the picked ones that it kept from running."""
    problems = read_check(workspace, "build", "", done).problems
    named = [each for each in problems if each.file in workspace.tree]
    if not named:
        return []
    lines = dict.fromkeys(f"{each.file}:{each.line}: {each.message}" for each in named)
    message = clip("\n".join([UNBUILT, *lines]))
    files = {each.file for each in request.picks or named} - {each.file for each in results}
    return [Result(file, (), "failed", message=message) for file in sorted(files)]


def _read(reports: Mapping[str, bytes], files: "_Files") -> tuple[list[Result], str]:
    results: list[Result] = []
    error = ""
    for path, report in sorted(reports.items()):
        try:
            results += _results(path, report, files)
        except (ElementTree.ParseError, LookupError, ValueError) as problem:
            error = f"{path} is not a whole JUnit report: {problem}."
    return list(numbered(results)), error


def _results(path: str, report: bytes, files: "_Files") -> Iterator[Result]:
    suites: list[dict[str, str]] = []
    for event, element in ElementTree.iterparse(io.BytesIO(report), ("start", "end")):
        tag = element.tag = element.tag.rpartition("}")[2]
        if tag == "testsuite":
            suites = [*suites, dict(element.attrib)] if event == "start" else suites[:-1]
        elif tag == "testcase" and event == "end":
            yield _result(element, *files.identify(path, suites, element.attrib))
            element.clear()


def _result(element: ElementTree.Element, file: str, name: tuple[str, ...]) -> Result:
    case = ""
    if call := _CALL.fullmatch(name[-1]):
        name, case = (*name[:-1], call[1]), call[2] or ""
    time = re.fullmatch(r"\d+(\.\d+)?", element.get("time", ""))
    result = Result(file, name, "passed", case, seconds=float(time[0]) if time else 0.0)
    if failures := [each for each in element if each.tag in _FAILURES]:
        texts = (text for each in failures for text in (each.get("message"), each.text) if text)
        return replace(result, status="failed", message=clip("\n".join(texts)))
    if element.get("status") in ("fail", "failed"):
        return replace(result, status="failed")
    if element.find("skipped") is not None or element.get("status") in _NOT_RUN:
        return replace(result, status="skipped")
    return result


class _Files:
    """Finds the file of a test, which few reports name."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.paths = frozenset(workspace.tree.files)

    def identify(
        self, report: str, suites: Sequence[Mapping[str, str]], case: Mapping[str, str]
    ) -> tuple[str, tuple[str, ...]]:
        """A test's file, or "", and its name within that file."""
        owner, titles = case.get("classname", ""), case.get("name", "").split(" > ")
        names = [name for suite in suites if (name := suite.get("name"))]
        stated = (each.get("file", "") for each in (case, *reversed(suites)))
        known = (self.workspace.relative(each) for each in (*stated, owner, *names))
        file = next((path for path in known if path in self.paths), "")
        parts = re.split(r"[.$\\]|::", owner)
        for end in range(len(parts), 0, -1):
            found = self.by_class.get(tuple(parts[:end]), [])
            if found := [each for each in found if each == (file or each)]:
                return _nearest(found, report), (*parts[end:], *titles)
        if not file:
            holders = self.by_word.get(re.sub(r"(?<=\w)[(\[].*", "", titles[-1]), set())
            holders = holders & self.by_word.get(parts[-1], holders) or holders
            file = next(iter(holders)) if len(holders) == 1 else ""
        if not file:
            return "", (*dict.fromkeys(filter(None, (*names, owner))), *titles)
        return file, (*(n for n in names if self.workspace.relative(n) != file), *titles)

    @cached_property
    def by_class(self) -> Mapping[tuple[str, ...], list[str]]:
        """Test files, by each ending of their paths: a/B.java is both ("B",) and ("a", "B")."""
        found = defaultdict(list)
        for path in self.workspace.tree.files:
            if _LIKE_A_TEST.search(path) and self._is_code(path):
                parts = posixpath.splitext(path)[0].split("/")
                for start in range(len(parts)):
                    found[tuple(parts[start:])].append(path)
        return found

    @cached_property
    def by_word(self) -> Mapping[str, set[str]]:
        """Test files, by each name and each quoted title in them."""
        found = defaultdict(set)
        for path in {path for paths in self.by_class.values() for path in paths}:
            for match in _WORD_OR_TITLE.finditer(self.workspace.tree.text(path)):
                found[match[2] or match[0]].add(path)
        return found

    def _is_code(self, path: str) -> bool:
        inside = within(path, self.workspace.folder)
        return inside and (path.endswith(CustomLanguage.suffixes) or bool(language_of(path)))


def _nearest(paths: Iterable[str], report: str) -> str:
    """Two modules can hold classes of one name, but each writes its own reports."""
    return max(paths, key=lambda path: len(posixpath.commonpath([path, report])))
