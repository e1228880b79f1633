"""The calls that an API change breaks are listed, or repaired in pull requests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from seatrial.action.job import Answer, Job, given, switch, variable
from seatrial.action.machine import sandboxed_settings
from seatrial.core.markdown import code, fence
from seatrial.core.text import count
from seatrial.drift.advisory import load_advisories
from seatrial.drift.fix import fix
from seatrial.drift.pulls import open_pulls
from seatrial.drift.report import describe
from seatrial.drift.scan import Scan, scan
from seatrial.github.items import open_remote
from seatrial.publish.check_run import failing, passing
from seatrial.publish.publisher import open_publisher

MOST_ROWS = 30


async def look_for_drift(job: Job) -> Answer:
    own, branch = given("advisories"), variable("GITHUB_REF_NAME")
    known = load_advisories([Path(variable("GITHUB_WORKSPACE"), own)] if own else [])
    async with open_remote(job.repository) as repo:
        if not switch("open-pull-requests"):
            found = await scan((await repo.at(variable("GITHUB_SHA"))).tree, known)
            return _answer(job, found, [], any(x.outcome == "affected" for x in found.sites))
        settings = await sandboxed_settings()
        async with open_publisher(repo, branch) as publisher:
            fixer = partial(fix, repo, publisher.start, settings=settings)
            repair, pulls = await open_pulls(publisher, known, fixer, draft=True)
    return _answer(job, repair, [each.url for each in pulls.values()], bool(repair.exit_code))


def _answer(job: Job, found: Scan, pulls: Sequence[str], left: bool) -> Answer:
    tally = Counter(site.outcome for site in found.sites)
    figures = [count(len(found.sites), "call site"), *(f"{n} {x}" for x, n in tally.items())]
    title = f"Drift: {', '.join(figures)}."
    parts = f"**{title}**", *(f"Pull request: {url}" for url in pulls), *_details(found)
    check = failing(job.policy, title, *parts) if left else passing(title, *parts)
    return Answer(check, {"pr-url": " ".join(pulls)})


def _details(found: Scan) -> Iterator[str]:
    for advisory in found.advisories:
        sites = (x for x in found.sites if x.advisory == advisory.id)
        yield f"#### {code(advisory.id)}"
        yield fence(describe(advisory))
        yield _rows([f"{code(f'{x.file}:{x.line}')}: {x.outcome} {code(x.reason)}" for x in sites])
    if found.unread:
        yield "#### Not scanned"
        yield _rows([code(f"{each.file}, as {each.reason}") for each in found.unread])


def _rows(rows: Sequence[str]) -> str:
    rest = [f"… and {len(rows) - MOST_ROWS:,} more."] if len(rows) > MOST_ROWS else []
    return "\n".join(f"- {row}" for row in [*rows[:MOST_ROWS], *rest])
