import pytest

from seatrial.github.address import pull_at
from seatrial.github.client import connect
from seatrial.publish.acceptance import acceptances, command, named_findings
from tests.fake_github import Fault
from tests.helpers import commit, git

HEAD = "1a2b3c4d" * 5
GONE, LINT = "test-gone-0123abcd", "lint-89abcdef"


@pytest.mark.parametrize(
    ("comment", "found"),
    [
        (f"/seatrial accept {GONE} {HEAD}", [GONE]),
        (f"\r\n /Seatrial  ACCEPT\t{GONE} {LINT} {HEAD.upper()} \r\n\r\nAs agreed.", [GONE, LINT]),
        (f"/seatrial accept {GONE} {HEAD}\r\n/seatrial accept {LINT} {HEAD}", [GONE, LINT]),
        (f"/seatrial accept {GONE} {'f' * 40}\n/seatrial accept {LINT} {HEAD}", [LINT]),
        (f"/seatrial accept {GONE} {HEAD}\nBut not:\n/seatrial accept {LINT} {HEAD}", [GONE]),
        (f"/seatrial accept {GONE} {HEAD[:12]}", []),
        (f"/seatrial accept {GONE}", []),
        (f"/seatrial accept all {HEAD}", []),
        (f"/seatrial accept {GONE} {HEAD} is what I will not say", []),
        (f"> /seatrial accept {GONE} {HEAD}\n\nNo.", []),
        (f"Please say:\n```\n/seatrial accept {GONE} {HEAD}\n```", []),
    ],
)
def test_a_comment_names_findings_for_one_whole_commit(comment, found):
    assert list(named_findings(comment, HEAD)) == found


@pytest.fixture
def pull(github, checkout):
    root = checkout({"a.txt": "a"})
    hosted = github.host(root, writers=("dev", "ada", "helper-bot"))
    git(root, "switch", "-qc", "topic")
    return hosted.pull_from(commit(root))


async def read(pull):
    item = pull_at(pull.url)
    async with connect(item.repository.site) as client:
        return await acceptances(client, item.repository, item.number, pull.sync())


async def test_only_a_writers_own_unedited_words_count(github, pull):
    words = command([GONE], pull.head)
    for _ in range(120):
        pull.comment("Looks fine")
    for author in ("ada", "eve", "eve", "helper-bot", "ada", "ada"):
        pull.comment(words, author, "MEMBER")
    pull.comments[-2]["lastEditedAt"] = "2026-01-01T00:00:00Z"
    pull.comments[-1]["author"] = None
    assert [(each.by, each.void) for each in await read(pull)] == [
        ("ada", ""),
        ("eve", "its author cannot write here"),
        ("eve", "its author cannot write here"),
        ("helper-bot", "it is not by a person"),
        ("ada", "it was edited"),
        ("ghost", "it is not by a person"),
    ]
    assert sum("/permission" in line for line in github.requests) == 2


@pytest.mark.parametrize("status", [403, 404])
async def test_an_author_whose_access_is_unknown_accepts_nothing(github, pull, status):
    pull.comment(command([GONE], pull.head), "ada")
    github.faults.append(Fault("/permission", status, {"message": "No"}))
    assert (await read(pull))[0].void
