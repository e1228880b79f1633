"""Every command and MCP tool, on small repositories, on Django and at ten times the usual size.

    python -m bench.commands [SAMPLE ...] [--only WORD ...] [--no-suite]

The samples are small, vitest, django and large. Each is made once and kept, with its environment.
A row gives the wall time, its ratio to a yardstick from the same run, and the CPU time and peak
memory of Seatrial's main process, which leave the project's tests out. The yardstick is one plain
run of the suite for commands that run it, and one `git grep` for the others.

Django's suite takes minutes: --no-suite leaves out the commands that run a whole suite.
"""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.measure import KEPT, Cost, heading, isolate, measure, row
from bench.samples import REPORT, SAMPLES, Sample, long_diff
from seatrial.core.config import Project, load_settings
from seatrial.core.paths import cache_dir
from seatrial.repo.repository import open_repository
from seatrial.stacks.environment import open_environments
from seatrial.stacks.results import Request
from tests.fake_model import MODEL, FakeModel, tool
from tests.fix.project import APPROVE, SUBMIT, edit, plan, reproduce
from tests.helpers import SEATRIAL

NO_FINDINGS = [tool("report", summary="It is right.", findings=[])]
LONG_REPORT = (
    "Exceptions in a header's value are lost when a request is parsed\n\n"
    "I read a file with an invalid encoding, and passed its first line to the parser. I expected "
    "a `ValueError` that names the field, but the default is returned, and half of it stays."
)


@dataclass(frozen=True)
class Job:
    name: str
    arguments: Sequence[str]
    prepare: Callable[[], object] = lambda: None
    expect: int = 0
    script: Sequence[object] = ()
    runs_suite: bool = False


def _forget(pattern: str) -> None:
    for folder in filter(Path.is_dir, cache_dir().glob(pattern)):
        shutil.rmtree(folder)


def jobs(sample: Sample) -> Iterator[Job]:
    def fix_on_new_commit() -> None:
        _forget("environments/*/results")
        sample.fix()

    test = {"path": sample.tests, "new": sample.new_test.lstrip("\n")}
    solve = [plan(), reproduce(test), edit(sample.bug, "number / 2", sample.source), SUBMIT]
    check = "check", "--local", "--reviewer", MODEL
    yield Job("locate, first", ("locate", LONG_REPORT, "--json"), lambda: _forget("indexes/*"))
    yield Job("locate", ("locate", LONG_REPORT, "--json"))
    yield Job("drift scan", ("drift", "scan"), expect=1)
    yield Job("prove, refusing", ("prove",), sample.add_test, expect=1)
    yield Job("prove --scope affected", ("prove", "--scope", "affected"), sample.fix)
    yield Job("hook stop", ("hook", "stop"), sample.fix)
    yield Job("prove, first", ("prove",), fix_on_new_commit, runs_suite=True)
    yield Job("prove", ("prove",), sample.fix, runs_suite=True)
    if sample.name == "large":
        yield Job("prove, 5,000 lines", ("prove",), lambda: sample.append(long_diff()), 0, (), True)
    yield Job("fix", ("fix", REPORT), script=[solve, APPROVE], runs_suite=True)
    yield Job("check", check, sample.fix, script=[NO_FINDINGS], runs_suite=True)
    yield Job("drift fix", ("drift", "fix"), runs_suite=True)
    yield Job("init", ("init",), runs_suite=True)
    if sample.name == "small":
        for line in ("--help", "doctor", "cache", "runs list", "memory", "skill install"):
            yield Job(line, line.split())


def run(sample: Sample, job: Job) -> Cost:
    sample.reset()
    job.prepare()
    with FakeModel(*job.script, forever=True) as fake:
        env = fake.env if job.script else {}
        return measure([SEATRIAL, *job.arguments], sample.root, expect=job.expect, env=env)


async def plain_run(sample: Sample, *, whole: bool) -> float:
    """Install the sample if need be. Returns how long its suite takes, in the sandbox."""
    async with open_repository(sample.root) as repo:
        base = await repo.at()
        async with open_environments(repo, base, load_settings(), Project()) as environments:
            environment = environments[0]
            await environment.built(base.tree)
            return (await environment.test(base.tree, Request())).seconds if whole else 0


async def tools(sample: Sample) -> dict[str, Cost]:
    """A call of each MCP tool that needs no network, on a server that has answered before."""
    from mcp import Client, StdioServerParameters

    sample.reset()
    sample.fix()
    calls = {"locate": {"report": LONG_REPORT}, "drift": {}, "prove": {"scope": "affected"}}
    where = StdioServerParameters(
        command=SEATRIAL, args=["mcp"], cwd=sample.root, env=dict(os.environ)
    )
    costs = {}
    async with Client(where) as client:
        (server,) = psutil.Process().children()
        await client.call_tool("locate", calls["locate"])
        for name, arguments in calls.items():
            start, cpu = time.perf_counter(), sum(server.cpu_times()[:2])
            answer = await client.call_tool(name, arguments)
            assert not answer.is_error, answer
            seconds, cpu = time.perf_counter() - start, sum(server.cpu_times()[:2]) - cpu
            costs[f"MCP {name}"] = Cost(seconds, cpu, server.memory_info().rss / 1e6, "")
    return costs


def show(sample: Sample, only: Sequence[str], *, with_suite: bool) -> None:
    def is_wanted(name: str) -> bool:
        return not only or any(name.startswith(word) for word in only)

    def line(name: str, cost: Cost, yardstick: float, unit: str) -> None:
        ratio = f"{cost.seconds / yardstick:.1f} {unit}"
        row(name, f"{cost.seconds:.2f}", ratio, f"{cost.cpu:.2f}", f"{cost.megabytes:.0f}")

    chosen = [j for j in jobs(sample) if is_wanted(j.name) and (with_suite or not j.runs_suite)]
    sample.reset()
    suite = asyncio.run(plain_run(sample, whole=any(job.runs_suite for job in chosen)))
    grep = min(measure(["git", "grep", "-l", "half"], sample.root).seconds for _ in range(3))
    print(f"\n{sample.name}: one grep {grep:.2f} s" + f", one run {suite:.1f} s" * bool(suite))
    heading(("Command", "Seconds", "As", "Own CPU", "Peak MB"))
    for job in chosen:
        line(job.name, run(sample, job), *((suite, "runs") if job.runs_suite else (grep, "greps")))
    for name, cost in asyncio.run(tools(sample)).items() if is_wanted("MCP") else ():
        line(name, cost, grep, "greps")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("samples", nargs="*", type=SAMPLES.__getitem__)
    parser.add_argument("--only", nargs="+", default=())
    parser.add_argument("--no-suite", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        isolate(Path(scratch), KEPT / "cache")
        for sample in args.samples or SAMPLES.values():
            show(sample, args.only, with_suite=not args.no_suite)


if __name__ == "__main__":
    main()
