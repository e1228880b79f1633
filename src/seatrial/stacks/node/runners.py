"""Calling one test runner, with Seatrial's probes in it."""

import glob
import json
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

from seatrial.stacks.folders import join, relative
from seatrial.stacks.node.language import SCRIPT
from seatrial.stacks.node.scripts import part, program, typed_from
from seatrial.stacks.node.shell import script_variables
from seatrial.stacks.node.suites import VALUED, Runner, Suite
from seatrial.stacks.results import Request, Run
from seatrial.stacks.stream import Record, probe_records, run_tests
from seatrial.stacks.workspace import Workspace

Picks = Mapping[str, Sequence[tuple[str, ...]]]
"""The names to run in each file."""
OUTSIDE = "(outside its tests)"
"""Ends the name of a failure that belongs to no one test, such as that of a suite's last hook."""
LONGEST_VARIABLE = 100_000
_EXIT = b"\x1eexit "
_NO_FILES = re.compile(r"No test files found|No files matching|Could not find '")


@dataclass(frozen=True)
class _Options:
    """Patterns for some of a runner's options, by what may follow them."""

    switches: str = ""
    valued: str = ""
    counted: str = ""
    listed: str = ""

    def has(self, word: str) -> bool:
        flag = word.partition("=")[0]
        return any(each and re.fullmatch(each, flag) for each in astuple(self))

    def takes(self, option: str, word: str) -> bool:
        """Whether `word` is a value of the `option` before it."""
        patterns = [self.valued, self.listed]
        patterns += [self.counted] * word.isdigit() + [self.switches] * (word in ("true", "false"))
        return word[:1] != "-" and any(each and re.fullmatch(each, option) for each in patterns)


# Options that watch, write, report, stop early, retry or measure coverage.
_DROPPED: Mapping[Runner, _Options] = {
    "vitest": _Options(
        switches=r"watch|dev|run|-w|-u|--(run|watch|ui|open|update|coverage.*|typecheck.*)",
        valued=r"--(reporter|outputFile[\w.-]*|bail|retry(\.\w+)?|changed"
        r"|typecheck\.(checker|tsconfig|spawnTimeout)"
        r"|coverage\.(reporter|provider|include|exclude|extension|reportsDirectory|watermarks\.\w+"
        r"|thresholds\.(lines|functions|branches|statements)|ignoreClassMethods"
        r"|processingConcurrency|customProviderModule))",
    ),
    "jest": _Options(
        switches=r"-[fou]|--(ci|json|watch(All|-all|man)?|coverage|collect-?[cC]overage|notify"
        r"|update-?[sS]napshot|only-?([cC]hanged|[fF]ailures)|lastCommit|changedFilesWithAncestor"
        r"|detectOpenHandles|forceExit|passWithNoTests)",
        valued=r"--(outputFile|coverage[\w-]+|collectCoverageFrom|testResultsProcessor|changedSince)",
        counted=r"-b|--bail",
        listed=r"--(reporters|coverage-?[rR]eporters|(coverage|watch)PathIgnorePatterns)",
    ),
    "mocha": _Options(
        switches=r"-[bwpG]|--(bail|watch|parallel|growl|(no-)?exit)",
        valued=r"-[ROj]|--(reporter|reporter-options?|retries|jobs)",
    ),
    "node": _Options(
        switches=r"--(watch|experimental-test-coverage|test-update-snapshots)",
        valued=r"--(test-(reporter|coverage)[\w-]*|(experimental-)?test-isolation"
        r"|test-rerun-failures|watch-path)",
    ),
    "tape": _Options(),
}


def plain_words(suite: Suite) -> list[str]:
    """The runner's command line without the options that would hide or disturb results."""
    dropped, words = _DROPPED[suite.runner], suite.step.words
    # What comes before the runner's name belongs to Node or to a wrapper.
    at = next((i for i, word in enumerate(words) if suite.runner in program(word)), 0) + 1
    kept, before = list(words[:at]), ""
    for word in words[at:]:
        is_value = dropped.takes(before, word)
        # In `--dir run`, the second word is no verb.
        follows_option = before.startswith("-") and not word.startswith("-")
        if not is_value and (follows_option or not dropped.has(word)):
            kept.append(word)
        if not (is_value and re.fullmatch(dropped.listed, before)):
            before = word
    if suite.runner == "vitest":
        kept.insert(at, "run")
    return [("mocha" if program(word) == "_mocha" else word) for word in kept]


def _with_picks(suite: Suite, files: Sequence[str]) -> list[str]:
    """The command line that a developer would type to run just these files."""
    first, *rest = words = plain_words(suite)
    paths = [shlex.quote(f"./{relative(file, suite.step.folder)}") for file in files]
    options = [each for each in part(rest, VALUED)[0] if each != "--test"]
    if suite.runner == "tape":
        tape = [] if suite.step.program == "tape" else ['"$(command -v tape)"']
        return [first, *options, *tape, *map(glob.escape, paths)]
    if suite.runner != "node":
        return words + paths
    if suite.step.program == "ts-node":
        first, options = "node", ["--require", "ts-node/register"]
    # From Node 21 on, `--test` takes a path for a pattern.
    if any(re.search(r"[][*?{}()]", each) for each in files):
        calls = (" ".join((first, *options, path, "|| code=$?;")) for path in paths)
        return [*calls, 'exit "${code:-0}"']
    return [first, *options, "--test", *paths]


def _probed(suite: Suite, picks: Picks | None, probes: str) -> list[str]:
    words, folder = plain_words(suite), shlex.quote(probes)
    match suite.runner:
        case "vitest":
            # Vite refuses to load a file from outside the project.
            inside = "./node_modules/.seatrial"
            return [
                f"mkdir -p {inside} && cp -f {folder}/*js {inside} &&",
                *(words if picks is None else _without_filters(words)),
                f"--coverage.enabled=false --reporter={inside}/vitest-reporter.mjs",
            ]
        case "jest":
            return [
                *words,
                "--ci --bail=0 --coverage=false --watchman=false --forceExit --passWithNoTests",
                '--cacheDirectory="$HOME/.cache/jest"',
                "" if picks is None else f"--testSequencer={folder}/jest-picks.cjs",
                f"--reporters={folder}/jest-reporter.cjs",
            ]
        case "mocha":
            return [
                *words,
                f"--no-bail --no-parallel --no-watch --exit --reporter={folder}/mocha.cjs",
            ]
    return words if picks is None else _with_picks(suite, list(picks))


def _without_filters(words: Sequence[str]) -> list[str]:
    """Vitest's command line without the words that narrow it to some files."""
    at = words.index("run") + 1
    pairs = zip(words[at - 1 :], words[at:], strict=False)
    is_option = (
        word
        for before, word in pairs
        if word.startswith("-") or (before.startswith("-") and "=" not in before)
    )
    return [*words[:at], *is_option]


def _request(workspace: Workspace, request: Request, picks: Picks | None, force: bool) -> str:
    root = workspace.lease.workspace
    absolute = picks and {join(root, file): names for file, names in picks.items()}
    if absolute and len(json.dumps(absolute)) > LONGEST_VARIABLE:
        absolute = {file: [()] for file in absolute}
    options = {"force": force, "trace": request.trace, "seconds": request.test_seconds}
    return json.dumps({"picks": absolute, "outside": OUTSIDE, "script": SCRIPT, **options})


def _line(suite: Suite, picks: Picks | None, probes: str, *, trace: bool) -> str:
    preloads = ["child.cjs"] if trace else []
    preloads += {"node": ["node-test.cjs"], "tape": ["tape.cjs"]}.get(suite.runner, [])
    paths = (json.dumps(f"{probes}/{name}", ensure_ascii=False) for name in preloads)
    options = shlex.quote("".join(f" --require {path}" for path in paths))
    variables = (*suite.step.variables, f'NODE_OPTIONS="$NODE_OPTIONS"{options}')
    return " ".join((*(f"export {each};" for each in variables), *_probed(suite, picks, probes)))


def _as_typed(suite: Suite, picks: Picks | None, top: str) -> str:
    words = plain_words(suite) if picks is None else _with_picks(suite, list(picks))
    command = " ".join(
        (*suite.step.variables, *([] if words[0].split()[0] == "node" else ["npx"]), *words)
    )
    return typed_from(top, suite.step.folder, command)


class _NodeRecords:
    """Each file of node:test is a process that reports for itself, so none knows the run's end."""

    failed = False

    def __call__(self, line: bytes) -> Sequence[Record]:
        if line == _EXIT + b"0" or (self.failed and line == _EXIT + b"1"):
            return [Record("end")]
        records = probe_records(line)
        self.failed |= any(each.event == "result" and each.status == "failed" for each in records)
        return records


async def run_suite(
    workspace: Workspace, request: Request, suite: Suite, picks: Picks | None, *, force: bool = True
) -> Run:
    """Without `force`, only those of the picked files run that the suite's configuration finds."""
    probes, step = workspace.lease.probes, suite.step
    asked = {"SEATRIAL_REQUEST": _request(workspace, request, picks, force)}
    run = await run_tests(
        workspace,
        request,
        ["sh", f"{probes}/run.sh", _line(suite, picks, probes, trace=request.trace)],
        command=_as_typed(suite, picks, workspace.folder),
        cwd=step.folder,
        env=script_variables(workspace, step) | asked,
        read=_NodeRecords() if suite.runner == "node" else probe_records,
    )
    is_silent = suite.runner == "tape" and "(exit 0)" in run.error
    if run.results or not (is_silent or _NO_FILES.search(run.error)):
        return replace(run, error=re.sub(r"(?m)^exit \d+\n", "", run.error, count=1))
    if suite.runner == "mocha" and picks and force:
        # Mocha gives up before it loads the probe if its configuration finds no file.
        named = replace(suite, step=replace(step, words=tuple(_with_picks(suite, list(picks)))))
        return await run_suite(workspace, request, named, picks, force=False)
    return replace(run, error="")
