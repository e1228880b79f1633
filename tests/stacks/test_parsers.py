"""Properties of the readers of test results, on output that a scripted lease replays."""

import asyncio
import json
from dataclasses import dataclass, field
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seatrial.core.process import Completed
from seatrial.repo.tree import Store
from seatrial.stacks.cases import numbered
from seatrial.stacks.go.runner import Command, run_go_tests
from seatrial.stacks.junit import run_command
from seatrial.stacks.results import Request, Result
from seatrial.stacks.rust.libtest import Program, run_programs
from seatrial.stacks.stream import MARK, run_tests
from seatrial.stacks.workspace import Workspace

STATUS = st.sampled_from(["passed", "failed", "skipped"])
TITLES = st.text("ab é😀\"'<&[]#2:", min_size=1, max_size=5)
OUTCOMES = st.lists(st.tuples(TITLES, STATUS), max_size=6)
STATUSES = st.lists(STATUS, min_size=1, max_size=5)
NOISE = st.binary(max_size=20) | st.sampled_from([b"{}", b"[1]", b"PASS", b"ok", b'{ "type":'])
CHUNKS = st.integers(1, 200)


@dataclass
class Replay:
    """Gives the next output to each command, in chunks of one size; then only silence."""

    outputs: list[bytes]
    chunk: int = 4096
    code: int = 0
    reports: list[dict] = field(default_factory=list)
    workspace = "/w"

    async def run(self, argv, *, on_stdout, **_):
        output = self.outputs.pop(0) if self.outputs else b""
        for start in range(0, len(output), self.chunk):
            on_stdout(output[start : start + self.chunk])
        return Completed(self.code, b"", b"", 0.0)

    async def read(self, pattern):
        return self.reports.pop(0)

    async def lay(self, files):
        pass


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    tests = "package a\n" + "".join(f"func Test{n}(t *testing.T) {{}}\n" for n in range(5))
    tree = Store(tmp_path_factory.mktemp("store")).empty().with_files({"a_test.go": tests.encode()})
    return lambda lease: Workspace(lease, None, tree, "", {}, 60)


def lines(items, noise):
    return b"".join(noise + b"\n" + each + b"\n" for each in items)


def probe(outcomes, noise):
    records = [
        {"event": event, "file": "t.py", "name": [title], "status": status}
        for title, status in outcomes
        for event in ("start", "result")
    ]
    return lines((MARK + json.dumps(r).encode() for r in (*records, {"event": "end"})), noise)


@given(OUTCOMES, NOISE, CHUNKS)
def test_a_probes_results_survive_noise_and_any_chunking(place, outcomes, noise, chunk):
    workspace = place(Replay([probe(outcomes, noise)], chunk))
    run = asyncio.run(run_tests(workspace, Request(), [], command=""))
    assert [(*each.name, each.status) for each in run.results] == outcomes
    assert (len(run.by_id), run.error) == (len(outcomes), "")


@given(OUTCOMES, st.data())
def test_a_stream_that_is_cut_short_is_an_error_and_invents_no_pass(place, outcomes, data):
    whole = probe(outcomes, b"")
    workspace = place(Replay([whole[: data.draw(st.integers(0, len(whole) - 1))]]))
    run = asyncio.run(run_tests(workspace, Request(), [], command=""))
    assert run.error
    for result, (_, status) in zip(run.results, outcomes, strict=False):
        assert result.status in (status, "failed")


@given(
    st.lists(st.tuples(st.sampled_from(["a", "a[#2]"]), st.sampled_from(["", "x", "#2", "x#2"])))
)
def test_no_result_hides_another_under_its_id(tests):
    results = numbered(Result("t", (name,), "passed", case) for name, case in tests)
    assert len({each.id for each in results}) == len(tests)


@given(OUTCOMES, st.sampled_from(["utf-8", "utf-16", "latin-1"]), st.booleans())
def test_junit_keeps_every_status_and_a_cut_report_is_an_error(place, outcomes, encoding, is_cut):
    suite = ElementTree.Element("testsuite")
    for title, status in outcomes:
        case = ElementTree.SubElement(suite, "testcase", name=title)
        tags = {"failed": "failure", "skipped": "skipped", "passed": "system-out"}
        ElementTree.SubElement(case, tags[status])
    report = ElementTree.tostring(suite, encoding)
    lease = Replay([], reports=[{}, {"r.xml": report[: -4 if is_cut else None]}])
    run = asyncio.run(run_command(place(lease), Request(), "test", "r.xml"))
    assert bool(run.error) == is_cut
    if not is_cut:
        assert [each.status for each in run.by_id.values()] == [status for _, status in outcomes]


def go(statuses):
    events = [{"Action": "start"}]
    for number, status in enumerate(statuses):
        steps = {"Action": "run"}, {"Action": "output", "Output": "--- PASS: Test0\n"}
        events += [each | {"Test": f"Test{number}"} for each in (*steps, {"Action": status[:4]})]
    events.append({"Action": "fail" if "failed" in statuses else "pass"})
    return [json.dumps(each | {"Package": "a"}).encode() for each in events]


def run_go(place, output, chunk=4096):
    lease = Replay([b"a\t/w\ta_test.go\t\n", output], chunk)
    return asyncio.run(run_go_tests(place(lease), Request(), Command((), (".",))))


def run_rust(place, output, chunk=4096):
    program = Program(["tests"])
    run = asyncio.run(run_programs(place(Replay([output], chunk)), Request(), [program]))
    return run, [each.status for each in program.results.values()]


def rust(statuses):
    words = {"passed": "ok", "failed": "failed", "skipped": "ignored"}
    events = [("suite", "started", "")]
    for number, status in enumerate(statuses):
        events += [("test", "started", f"t{number}"), ("test", words[status], f"t{number}")]
    events.append(("suite", "failed" if "failed" in statuses else "ok", ""))
    said = ('{{ "type": "{}", "event": "{}", "name": "{}" }}'.format(*e).encode() for e in events)
    return [b"\x1ebegin 0", *said, b"\x1eend 0 %d " % (101 * ("failed" in statuses))]


@given(st.lists(STATUS, min_size=5, max_size=5), NOISE, CHUNKS)
def test_go_and_rust_results_survive_noise_and_any_chunking(place, statuses, noise, chunk):
    run = run_go(place, lines(go(statuses), noise), chunk)
    assert ([each.status for each in run.results], run.error) == (statuses, "")
    run, found = run_rust(place, lines(rust(statuses), noise), chunk)
    assert (found, run.error) == (statuses, "")


@given(STATUSES, st.data())
def test_go_and_rust_output_that_is_cut_short_is_an_error(place, statuses, data):
    for make, read in ((go, run_go), (rust, lambda *given: run_rust(*given)[0])):
        whole = make(statuses)
        kept = whole[: data.draw(st.integers(0, len(whole) - 1))]
        assert read(place, lines(kept, b"")).error
