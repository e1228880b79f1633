"""What the fake GitHub holds, and how its two APIs show it. Tests play the people through these."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path

import pygit2

from tests.helpers import git

_ids = itertools.count(1)


class NotFound(Exception):
    pass


@dataclass
class Hosted:
    github: object
    full_name: str
    bare: Path
    writers: tuple = ("dev",)
    read_only_token: bool = False
    private: bool = False
    archived: bool = False
    allow_forking: bool = True
    drafts: bool = True
    collaborative: bool = True
    policy: str = "all"
    required_checks: tuple = ()
    ruleset_checks: tuple = ()
    items: list = field(default_factory=list)

    def __post_init__(self):
        self.owner, self.name = self.full_name.split("/")
        self.web = f"{self.github.site}/{self.full_name}"
        self.url = f"{self.web}.git"
        self.objects = pygit2.Repository(self.bare)
        self.default_branch = self.objects.references["HEAD"].target.removeprefix("refs/heads/")

    @property
    def token_writers(self):
        return () if self.read_only_token else self.writers

    @property
    def pulls(self):
        return [item for item in self.items if isinstance(item, Pull)]

    @property
    def branches(self):
        return sorted(self.objects.branches.local)

    def tip(self, branch):
        return str(self.objects.branches[branch].target) if branch in self.branches else None

    def add(self, kind, *values):
        self.items.append(kind(self, len(self.items) + 1, *values))
        return self.items[-1]

    def item(self, number, kind=object):
        found = [each for each in self.items if each.number == int(number)]
        if not found or not isinstance(found[0], kind):
            raise NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
        return found[0]

    def issue(self, title, body):
        return self.add(Issue, title, body).url

    def fork(self, user):
        name = f"{user}/{self.name}"
        known = self.github.repositories.get(name)
        return known or self.github.copy(self.bare, name, writers=(user,))

    def push(self, root, branch):
        """Someone pushes the HEAD of a checkout."""
        git(root, "push", "-q", "--force", self.bare, f"HEAD:refs/heads/{branch}")

    def pull_from(self, root, *, fork=False):
        """Someone pushes a checkout's current branch, and opens a pull request for it."""
        source, branch = self.fork("dev") if fork else self, git(root, "branch", "--show-current")
        source.push(root, branch)
        return self.add(Pull, source, branch, self.default_branch, "A change", None, False, "dev")

    def rest(self, user=None):
        facts = {"name": self.name, "full_name": self.full_name, "owner": {"login": self.owner}}
        facts |= {"default_branch": self.default_branch, "archived": self.archived}
        facts |= {"private": self.private, "pull_request_creation_policy": self.policy}
        return facts | ({"permissions": {"push": user in self.writers}} if user else {})

    def graph(self):
        return {"pullRequest": lambda number: self.item(number, Pull).graph(), "object": self.find}

    def find(self, expression):
        try:
            return _graph_object(self.objects.revparse_single(expression))
        except KeyError:
            return None


def _graph_object(found):
    if isinstance(found, pygit2.Blob):
        return {"__typename": "Blob", "text": found.data.decode(errors="replace")}
    entries = [{"name": each.name, "object": lambda e=each: _graph_object(e)} for each in found]
    return {"__typename": "Tree", "oid": str(found.id), "entries": entries}


@dataclass
class Issue:
    hosted: Hosted
    number: int
    title: str
    body: str | None

    @property
    def url(self):
        return f"{self.hosted.web}/issues/{self.number}"

    def as_issue(self):
        return {"html_url": self.url, "title": self.title, "body": self.body}


@dataclass
class Pull:
    hosted: Hosted
    number: int
    source: Hosted
    branch: str
    base: str
    title: str
    body: str | None
    draft: bool
    author: str
    state: str = "open"
    """Or closed, or merged."""
    mergeable: str = "MERGEABLE"
    decision: str | None = None
    labels: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    threads: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    requested: list = field(default_factory=list)
    """Logins, or None for a team."""
    contexts: dict = field(default_factory=dict)
    suites: dict = field(default_factory=dict)
    head: str = ""

    def __post_init__(self):
        self.url = f"{self.hosted.web}/pull/{self.number}"
        self.label = f"{self.source.owner}:{self.branch}"
        self.base_commit = self.hosted.tip(self.base)
        self.sync()

    def sync(self):
        if self.state == "open" and (tip := self.source.tip(self.branch)) != self.head:
            refspec = f"+refs/heads/{self.branch}:refs/pull/{self.number}/head"
            git(self.hosted.bare, "fetch", "-q", self.source.bare, refspec)
            self.head = tip
        return self.head

    def file(self, path):
        return self.hosted.objects.revparse_single(f"{self.sync()}:{path}").data.decode()

    def merge(self):
        git(self.hosted.bare, "update-ref", f"refs/heads/{self.base}", self.sync())
        self.state = "merged"

    def event(self):
        """The payload of a `pull_request` event, as far as Seatrial may read it."""
        return {"action": "synchronize", "pull_request": self.rest()}

    def enqueue(self, parent=None):
        """Put it in the merge queue behind `parent`. Gives the payload of the `merge_group`."""
        bare, parent = self.hosted.bare, parent or self.hosted.tip(self.base)
        tree = git(bare, "merge-tree", "--write-tree", parent, self.sync())
        head = git(bare, "commit-tree", "-p", parent, "-m", self.title, tree)
        ref = f"refs/heads/gh-readonly-queue/{self.base}/pr-{self.number}-{parent}"
        git(bare, "update-ref", ref, head)
        group = {"head_sha": head, "head_ref": ref, "base_sha": parent}
        return {"merge_group": group | {"base_ref": f"refs/heads/{self.base}"}}

    def said(self, text, author="ada", association="MEMBER"):
        kind, id = "Bot" if author.endswith("-bot") else "User", next(_ids)
        return {
            "id": f"C_{id}",
            "url": f"{self.url}#comment-{id}",
            "body": text,
            "author": {"__typename": kind, "login": author},
            "authorAssociation": association,
        }

    def comment(self, *words):
        self.comments.append(self.said(*words))

    def review(self, state, text="", *who):
        self.reviews.append(
            self.said(text, *who) | {"state": state, "commit": {"oid": self.sync()}}
        )

    def thread(self, path, line, *words, resolved=False):
        thread = {"__typename": "PullRequestReviewThread", "id": f"T_{next(_ids)}", "path": path}
        thread |= {"line": line, "isResolved": resolved, "isOutdated": line is None}
        self.threads.append(thread | {"comments": [self.said(*words)]})
        return self.threads[-1]

    def status(self, name, state):
        others = [
            each for each in self.contexts.get(self.sync(), []) if each.get("context") != name
        ]
        status = {"__typename": "StatusContext", "context": name, "state": state}
        self.contexts[self.head] = [*others, status]

    def check(self, name, conclusion, workflow=None):
        """A check run. With no conclusion it is still running."""
        suite = {"app": {"slug": "ci"}, "workflowRun": _workflow_run(workflow)}
        run = self._run(conclusion) | {"__typename": "CheckRun", "name": name, "checkSuite": suite}
        self.contexts.setdefault(self.sync(), []).append(run)

    def suite(self, workflow, conclusion):
        suite = self._run(conclusion) | {"workflowRun": _workflow_run(workflow)}
        self.suites.setdefault(self.sync(), []).append(suite)

    def _run(self, conclusion):
        status, url = "COMPLETED" if conclusion else "QUEUED", f"{self.url}/checks"
        return {"databaseId": next(_ids), "status": status, "conclusion": conclusion, "url": url}

    def as_issue(self):
        return {"html_url": self.url, "title": self.title, "pull_request": {}}

    def rest(self):
        head, base = ({"repo": {"full_name": x.full_name}} for x in (self.source, self.hosted))
        return {
            "html_url": self.url,
            "number": self.number,
            "title": self.title,
            "body": self.body,
            "draft": self.draft,
            "state": "open" if self.state == "open" else "closed",
            "merged_at": "2026-01-01T00:00:00Z" if self.state == "merged" else None,
            "labels": [{"name": name} for name in self.labels],
            "user": {"login": self.author},
            "head": {"ref": self.branch, "sha": self.sync(), "label": self.label} | head,
            "base": {"ref": self.base, "sha": self.base_commit} | base,
        }

    def graph(self):
        contexts = self.contexts.get(self.sync())
        head = {
            "oid": self.head,
            "tree": self.hosted.find(f"{self.head}^{{tree}}"),
            "statusCheckRollup": contexts and {"contexts": contexts},
            "checkSuites": self.suites.get(self.head, []),
        }
        required = [{"context": name} for name in self.hosted.ruleset_checks]
        rule = {"__typename": "RequiredStatusChecksParameters", "requiredStatusChecks": required}
        people = [{"__typename": "User" if who else "Team", "login": who} for who in self.requested]
        return {
            "url": self.url,
            "state": self.state.upper(),
            "isDraft": self.draft,
            "author": {"__typename": "User", "login": self.author},
            "mergeable": self.mergeable,
            "reviewDecision": self.decision,
            "headRefOid": self.head,
            "baseRefName": self.base,
            "baseRef": {
                "refUpdateRule": {"requiredStatusCheckContexts": self.hosted.required_checks},
                "rules": [{"parameters": None}, {"parameters": rule}],
            },
            "reviews": self.reviews,
            "reviewThreads": self.threads,
            "comments": self.comments,
            "reviewRequests": [{"requestedReviewer": each} for each in people],
            "commits": [{"commit": head}],
        }


def _workflow_run(name):
    """Two workflows with one name are written NAME#1 and NAME#2."""
    workflow = name and {"id": name, "name": name.partition("#")[0]}
    return name and {"event": "pull_request", "workflow": workflow}
