"""A maintainer's acceptance of named findings, for one head commit of a pull request."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from seatrial.core.errors import UsageError
from seatrial.github.address import Address
from seatrial.github.client import GitHub, Refused

# The whole commit id, as a pull request's author could make another commit with the same prefix.
_COMMAND = re.compile(r"/seatrial accept((?: [a-z-]{1,40}-[0-9a-f]{8})+) ([0-9a-f]{40})")
_COMMENTS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      comments(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { body url lastEditedAt author { __typename login } }
      }
    }
  }
}
"""


@dataclass(frozen=True)
class Acceptance:
    findings: tuple[str, ...]
    by: str
    url: str
    """Of the comment."""
    void: str = ""
    """Why it accepts nothing."""


def command(findings: list[str], commit: str) -> str:
    return f"/seatrial accept {' '.join(findings)} {commit}"


def is_acceptance(comment: str) -> bool:
    """Whether a comment is meant as one, be it valid or not."""
    return comment.lower().split()[:2] == ["/seatrial", "accept"]


def named_findings(comment: str, commit: str) -> tuple[str, ...]:
    """Only a comment's opening lines count, so one that quotes the command accepts nothing."""
    lines = (" ".join(line.lower().split()) for line in comment.strip().splitlines())
    commands = takewhile(bool, map(_COMMAND.fullmatch, lines))
    return tuple(id for each in commands if each and each[2] == commit for id in each[1].split())


async def may_write(github: GitHub, repository: Address, login: str) -> bool:
    try:
        answer = await github.get(f"/repos/{repository}/collaborators/{login}/permission")
    except UsageError:  # GitHub knows no such person
        return False
    return answer["permission"] in ("admin", "write")


async def acceptances(
    github: GitHub, repository: Address, number: int, commit: str
) -> list[Acceptance]:
    """Every comment that is meant as an acceptance, oldest first."""
    found, doubts = [], dict[str, str]()
    for comment in await _comments(github, repository, number):
        if not is_acceptance(comment["body"]):
            continue
        findings = named_findings(comment["body"], commit)
        by = (comment["author"] or {}).get("login", "ghost")
        if not (void := _flaw(comment, findings)):
            if by not in doubts:
                doubts[by] = await _doubt(github, repository, by)
            void = doubts[by]
        found.append(Acceptance(findings, by, comment["url"], void))
    return found


def _flaw(comment: Any, findings: tuple[str, ...]) -> str:
    if (comment["author"] or {}).get("__typename") != "User":
        return "it is not by a person"
    if comment["lastEditedAt"]:  # any writer, or any bot, can edit what another person wrote
        return "it was edited"
    return "" if findings else "it does not name findings and then this head commit in full"


async def _doubt(github: GitHub, repository: Address, login: str) -> str:
    try:
        return "" if await may_write(github, repository, login) else "its author cannot write here"
    except Refused:
        return "GitHub would not say whether its author can write here"


async def _comments(github: GitHub, repository: Address, number: int) -> list[Any]:
    where = {"owner": repository.owner, "name": repository.name, "number": number}
    comments, after = [], None
    while True:
        data = await github.graphql(_COMMENTS, **where, after=after)
        page = data["repository"]["pullRequest"]["comments"]
        comments += page["nodes"]
        if not page["pageInfo"]["hasNextPage"]:
            return comments
        after = page["pageInfo"]["endCursor"]
