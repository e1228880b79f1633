"""Model CLIs that the user has signed in to: unmodified, tools off, the brief on standard input."""

import os
import re
import shutil
from dataclasses import dataclass, field
from typing import Literal

from seatrial.core import process
from seatrial.core.errors import CannotRun
from seatrial.core.scratch import scratch_folder
from seatrial.core.text import clip, decode

Access = Literal["subscription", "metered", "unverified"]
SECONDS = 600

# Enough to find a sign-in and the network. No API key is among them.
_PASSED_ON = re.compile(
    r"HOME|PATH|USER|LOGNAME|LANG|LC_\w+|TMPDIR|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(HTTPS?|ALL|NO)_PROXY"
    r"|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|CODEX_HOME|CLAUDE_CONFIG_DIR|CLAUDE_CODE_OAUTH_TOKEN"
    r"|GOOGLE_CLOUD_PROJECT",
    re.IGNORECASE,
)
_CODEX_TOOLS = (
    "shell_tool unified_exec view_image apps plugins multi_agent browser_use computer_use"
)


@dataclass(frozen=True)
class Cli:
    name: str
    arguments: tuple[str, ...]
    status: tuple[str, ...] = ()
    """The arguments that show its sign-in, if it has such."""
    subscription: str = ""
    metered: str = ""
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def _program(self) -> str:
        if not (program := shutil.which(self.name)):
            raise CannotRun("It is not installed.")
        return os.path.abspath(program)

    async def _run(self, arguments: tuple[str, ...], stdin: str, seconds: int) -> process.Completed:
        env = {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)}
        # In an empty folder, it finds neither the code nor a project's settings and hooks.
        with scratch_folder() as folder:
            for name, text in self.files.items():
                (folder / name).write_text(text)
            return await process.run(
                [self._program(), *arguments],
                env=env | self.env,
                cwd=folder,
                stdin=stdin.encode(),
                timeout=seconds,
            )

    async def access(self) -> Access:
        self._program()
        if not self.status:
            return "unverified"
        done = await self._run(self.status, "", 30)
        if not done.ok:
            raise CannotRun("It is not signed in.")
        if re.search(self.metered, done.output):
            return "metered"
        return "subscription" if re.search(self.subscription, done.output) else "unverified"

    async def ask(self, brief: str) -> str:
        done = await self._run(self.arguments, brief, SECONDS)
        if not done.ok:
            raise CannotRun(f"It failed: {' '.join(clip(done.output)[-300:].split())}")
        return decode(done.stdout)


CLIS = {
    "codex": Cli(
        "codex",
        (
            *("exec", "--ephemeral", "--ignore-user-config", "--skip-git-repo-check"),
            *("--sandbox", "read-only", "--color", "never", "-c", 'web_search="disabled"'),
            *(word for tool in _CODEX_TOOLS.split() for word in ("-c", f"features.{tool}=false")),
            "-",
        ),
        status=("login", "status"),
        subscription="using ChatGPT",
        metered="API key",
    ),
    "claude": Cli(
        "claude",
        (
            *("--print", "--tools", "", "--strict-mcp-config", "--setting-sources", ""),
            *("--disable-slash-commands", "--no-session-persistence"),
        ),
        status=("auth", "status"),
        subscription=r'"subscriptionType":\s*"\w',
        metered=r'"authMethod":\s*"(api_key|third_party)|"apiKeySource":\s*"(?!none)',
        env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"},  # or an @path in the diff would be read
    ),
    "gemini": Cli(
        "gemini",
        (
            *("--policy", "no-tools.toml", "--extensions", "none", "--skip-trust"),
            *("--prompt", "Answer as the text above asks."),
        ),
        env={"NO_BROWSER": "true"},
        files={"no-tools.toml": '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'},
    ),
}
