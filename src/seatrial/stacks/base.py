"""What every stack offers: one project of one ecosystem, in one folder of a repository."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Self

from seatrial.core.config import Commands
from seatrial.repo.tree import Tree
from seatrial.sandbox.base import Lease, Registry, Tools
from seatrial.stacks.language import Language
from seatrial.stacks.results import Check, CheckKind, Request, Run
from seatrial.stacks.workspace import Workspace


@dataclass(frozen=True)
class Stack(ABC):
    """It holds no state: each method reads what it needs from the tree that it is given."""

    name: ClassVar[str]
    language: ClassVar[Language]
    precedence: ClassVar[int] = 3
    """Of two projects in one folder, the lower has the files that neither claims."""

    folder: str
    """From the repository's root; "" for the root itself."""
    commands: Commands = Commands()  # noqa: RUF009
    """The configured ones. `Environment` runs build, typecheck and lint in place of ours."""

    @classmethod
    @abstractmethod
    def detect(cls, tree: Tree) -> Sequence[Self]:
        """The projects of this ecosystem. A workspace is one; examples and fixtures are none."""

    @property
    def label(self) -> str:
        return f"{self.name} in {self.folder}" if self.folder else self.name

    def path(self, name: str) -> str:
        """A path in this project, from the repository's root."""
        return posixpath.normpath(posixpath.join(self.folder, name))

    def holds(self, path: str) -> bool:
        return not self.folder or path.startswith(f"{self.folder}/")

    def depends_on(self, tree: Tree) -> Sequence[str]:
        """Other folders of the repository whose changes can break this project."""
        return ()

    @abstractmethod
    def describe(self, tree: Tree) -> Commands:
        """The detected commands, as `seatrial init` writes them. Configured, they act the same."""

    @abstractmethod
    async def tools(self, tree: Tree, *, on_host: bool, checkout: Path | None) -> Tools:
        """The toolchain, in the version that the project asks for.

        With `on_host` false only an image is needed, and nothing of the host may be. Raises
        CannotRun, naming what to install. It runs for every proof, so it has to be quick.
        """

    async def registries(self) -> Sequence[Registry]:
        """From the user's package-manager configuration, never from the repository."""
        return ()

    @abstractmethod
    def manifests(self, tree: Tree) -> Mapping[str, bytes]:
        """All of `tree` that decides what is installed. Where it is equal, so is the install."""

    def variables(self, lease: Lease) -> Mapping[str, str]:
        """What every command needs to use the installed environment, such as PATH."""
        return {}

    @abstractmethod
    async def install(self, workspace: Workspace, *, as_of: datetime, extend: bool) -> str:
        """Install what building, checking and testing need. Returns a line for the receipt.

        `as_of` is the base commit's date, for when today's releases break an unlocked project.
        With `extend`, the environment is a copy of the base's, whose versions stay where the
        manifests allow. `commands.install`, if set, runs with the tools and registries ready, in
        place of what was detected. Raises CannotRun with the installer's output.
        """

    async def build(self, workspace: Workspace) -> Check | None:
        """Bring what the tests load up to date with the tree. None where nothing needs it."""
        return None

    @abstractmethod
    async def check(
        self, workspace: Workspace, kind: CheckKind, changed: Sequence[str]
    ) -> Check | None:
        """Run the project's own tool of this kind, writing nothing; None where it has none.

        The kind "build" is for what `build` does not see, such as a syntax error in a `changed`
        file that no test loads. A tool that judges each file alone may be given only those.
        """

    @abstractmethod
    async def test(self, workspace: Workspace, request: Request) -> Run:
        """Call the runner directly, as the tree's configuration or `commands.test` would."""

    def runs(self, command: str) -> bool:
        """Whether `test` can read per-test results from this configured command."""
        return False
