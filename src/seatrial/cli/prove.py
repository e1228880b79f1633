"""`seatrial prove`."""

import shlex
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from seatrial.cli.options import Accept, Config, Json, Repo, SandboxName, read_input
from seatrial.cli.output import print_json
from seatrial.cli.progress import progress
from seatrial.cli.receipt import show
from seatrial.cli.sandbox import settings_with_sandbox
from seatrial.core.errors import UsageError
from seatrial.proof.markdown import markdown as as_markdown
from seatrial.proof.receipt import Scope
from seatrial.proof.request import find_change, prove_change
from seatrial.repo.repository import open_repository


async def command(
    pull_request: str | None = None,
    /,
    *,
    repo: Repo = ".",
    base: str | None = None,
    patch: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    scope: Scope = "all",
    accept: Accept = (),
    config: Config = None,
    sandbox: SandboxName = None,
    markdown: bool = False,
    json: Json = False,
) -> int:
    """Judge a change: a test that failed before and passes after, and nothing made worse.

    The change is the working tree, untracked files included, against its merge base with the
    default branch. Exits with 0 only for `proven`.

    Parameters
    ----------
    pull_request
        The URL of a GitHub pull request, to judge in place of the working tree.
    base
        The branch, tag or commit to compare with.
    patch
        Judge this patch on the base (by default HEAD) instead; - for standard input.
    scope
        `affected` skips the run of the whole suite.
    markdown
        Print the receipt as Markdown.
    """
    async with AsyncExitStack() as stack:
        if pull_request is None:
            data = None if patch is None else read_input(patch)
            repository = await stack.enter_async_context(open_repository(repo))
            start, head = await find_change(repository, base, data)
        elif "://" not in pull_request:
            raise UsageError(
                f"{pull_request} is not the URL of a pull request.",
                "Give a patch with --patch, and a branch or commit with --base.",
            )
        elif base or patch or repo != ".":
            raise UsageError(
                "A pull request has its own repository, base and change.",
                "Leave out --repo, --base and --patch.",
            )
        else:
            from seatrial.github.items import open_pull

            pull = await stack.enter_async_context(open_pull(pull_request))
            repository, start, head = pull.repo, pull.base, pull.head
        settings = await settings_with_sandbox(sandbox=sandbox)
        options = {
            "repo": repo != "." and repository.origin,
            "base": not pull_request and start.commit[:12],
            "patch": patch,
            "scope": scope != "all" and scope,
            "config": config,
            "sandbox": sandbox,
        }
        words = [
            word for name, value in options.items() if value for word in (f"--{name}", str(value))
        ]
        words += [word for id in accept for word in ("--accept", id)]
        with progress():
            receipt = await prove_change(
                repository, start, head, settings, config, scope=scope, accept=accept
            )
    receipt = replace(
        receipt, repeat=shlex.join(["seatrial", "prove", *filter(None, [pull_request]), *words])
    )
    if json:
        print_json(receipt)
    elif markdown:
        print(as_markdown(receipt), end="")
    else:
        show(receipt)
    return receipt.exit_code
