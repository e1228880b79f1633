"""The little that is read of GitHub's payloads, and which of them call for any work."""

from typing import Literal

import msgspec
from msgspec import Struct

from seatrial.publish.acceptance import is_acceptance

LABEL = "seatrial"
COMMAND = "/seatrial"
EVENTS = (
    *("check_run", "check_suite", "issue_comment", "issues"),
    *("merge_group", "pull_request", "push", "repository"),
)
"""Those that the App subscribes to."""
OF_INSTALLATIONS = ("installation", "installation_repositories", "installation_target")

Topic = Literal["installation", "push", "pull", "queue", "rerun", "accept", "label", "revise"]


class Id(Struct):
    id: int


class User(Struct):
    login: str


class Repository(Struct):
    id: int
    full_name: str
    default_branch: str = ""


class Head(Struct):
    sha: str


class PullRequest(Struct):
    number: int
    state: str
    head: Head


class MergeGroup(Struct):
    head_sha: str
    head_ref: str
    base_sha: str


class Run(Struct):
    """A check run, or a suite of them."""

    head_sha: str
    app: Id


class Present(Struct):
    """An object of which it only matters that it is there."""


class Issue(Struct):
    number: int
    title: str
    body: str | None = None
    pull_request: Present | None = None


class Label(Struct):
    name: str


class Comment(Struct):
    body: str
    user: User | None


class Before(Struct):
    text: str | None = msgspec.field(default=None, name="from")


class Changes(Struct):
    base: Present | None = None
    body: Before | None = None


class Payload(Struct, omit_defaults=True):
    action: str = ""
    installation: Id | None = None
    repository: Repository | None = None
    sender: User | None = None
    ref: str = ""
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    check_run: Run | None = None
    check_suite: Run | None = None
    issue: Issue | None = None
    label: Label | None = None
    comment: Comment | None = None
    changes: Changes | None = None

    @property
    def subject(self) -> str:
        item = self.pull_request or self.issue
        name = self.repository.full_name if self.repository else ""
        return f"{name}#{item.number}" if item else name


def parse(body: bytes) -> Payload:
    return msgspec.json.decode(body, type=Payload)


def topic(event: str, payload: Payload) -> Topic | None:
    match event, payload.action:
        case _ if event in (*OF_INSTALLATIONS, "repository"):
            return "installation"
        case "push", _ if payload.repository:
            default = f"refs/heads/{payload.repository.default_branch}"
            return "push" if payload.ref == default else None
        case "pull_request", "opened" | "reopened" | "synchronize" | "closed":
            return "pull"
        case "pull_request", "edited" if payload.changes and payload.changes.base:
            return "pull"
        case "merge_group", "checks_requested" | "destroyed":
            return "queue"
        case "check_run" | "check_suite", "rerequested":
            return "rerun"
        case "issues", "labeled" if payload.label and payload.label.name.lower() == LABEL:
            return "label"
        case "issue_comment", _ if payload.issue and payload.issue.pull_request:
            return _of_comment(payload)
    return None


def _of_comment(payload: Payload) -> Topic | None:
    text = payload.comment.body if payload.comment else ""
    before = payload.changes and payload.changes.body and payload.changes.body.text
    if is_acceptance(text) or is_acceptance(before or ""):
        return "accept"
    # An edit is not its author's word: any writer, or any bot, can make one.
    return "revise" if payload.action == "created" and instruction(text) else None


def instruction(comment: str) -> str:
    """What follows `/seatrial`, in a comment that begins with it."""
    first, *rest = comment.split(maxsplit=1) or [""]
    return "".join(rest).replace("\r\n", "\n").strip() if first.lower() == COMMAND else ""
