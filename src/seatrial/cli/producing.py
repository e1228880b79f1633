"""The flags of every command that makes a change: where it starts, and where the change goes."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from seatrial.cli.options import Config, Json, Repo, SandboxName
from seatrial.core import events
from seatrial.core.errors import UsageError
from seatrial.core.text import some
from seatrial.repo.repository import Repository, Snapshot


@dataclass(frozen=True, kw_only=True)
class Producing:
    repo: Repo = "."
    base: Annotated[
        str | None, Parameter(help="Start from this branch, tag or commit, not the working tree.")
    ] = None
    apply: Annotated[bool, Parameter(help="Write what is proven to the checkout.")] = False
    pr: Annotated[
        bool, Parameter(help="Propose it as a draft pull request, from the pushed base branch.")
    ] = False
    ready: Annotated[bool, Parameter(help="With --pr: not as a draft.")] = False
    model: Annotated[
        str | None,
        Parameter(help="Such as `openai-chat:NAME`. By default, SEATRIAL_MODEL."),
    ] = None
    config: Config = None
    sandbox: SandboxName = None
    json: Json = False

    def check(self) -> None:
        if self.ready and not self.pr:
            raise UsageError("--ready is for a pull request.", "Add --pr.")

    def check_place(self, repo: Repository) -> None:
        if self.apply and repo.checkout is None:
            raise UsageError("--apply needs a checkout.", "Clone the repository, or leave it out.")

    async def start(self, repo: Repository) -> Snapshot:
        base = await (repo.at(self.base) if self.base else repo.working_tree())
        if base.left_out:
            note = f"Left out, as they look like secrets: {some(base.left_out)}"
            events.emit("snapshot", "note", note)
        return base
