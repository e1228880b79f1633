"""The `seatrial` command. Each subcommand's module is imported only when it runs."""

import atexit
import gc
import io
import sys
from collections.abc import Coroutine
from typing import Any

from cyclopts import App, Parameter

COMMANDS = {
    "fix": "Reproduce a reported bug in a test, fix it with a model, and prove the fix.",
    "prove": "Judge a change: a test that failed before and passes after, and nothing made worse.",
    "locate": "Rank the source files that a bug report is about, with no model.",
    "drift": "Find and fix the calls that a provider's API change breaks, with no model.",
    "check": "Review, repair and verify the current diff before it lands.",
    "site": "Make a marketing site of seven pages from a brand and a brief.",
    "feedback": "Read a pull request's reviews, threads, comments and checks.",
    "publish": "Finish a pull request whose push failed.",
    "runs": "List, show, apply and rate earlier fixes.",
    "memory": "List or clear what accepted fixes taught about a repository.",
    "skill": "Give your coding agent the Seatrial skill.",
    "mcp": "Serve locate, prove, drift and feedback over the Model Context Protocol.",
    "hook": "Stop a rejected change before a commit, or before an agent says that it is done.",
    "serve": "Run the service: the task API, the dashboard and a worker.",
    "worker": "Carry out the service's tasks, beside any number of other workers.",
    "task": "Submit, watch, list and approve the tasks of a Seatrial service.",
    "action": "Do the GitHub Action's work for the event of this job.",
    "token": "On the server's machine: make an admin's API token or sign-in link.",
    "init": "Write the detected commands to seatrial.toml, and try them.",
    "doctor": "Check this machine: git, the sandbox, toolchains and the model.",
    "cache": "Show or clear the cached environments, clones and indexes.",
}
"""Each is `command` in the module of that name: a function, or an App of further commands."""

app = App(
    name="seatrial",
    help="An AI engineer that only ships changes it has proven.",
    default_parameter=Parameter(negative=(), show_default=False),
    suppress_keyboard_interrupt=False,
    result_action="return_int_as_exit_code_else_zero",
)
for order, (name, summary) in enumerate(COMMANDS.items()):
    app.command(f"seatrial.cli.{name}:command", name=name, help=summary, sort_key=order)


def _run(command: Coroutine[Any, Any, Any]) -> Any:
    """Ctrl-C, a kill and a closed terminal all cancel the work, so that it cleans up."""
    import asyncio
    import signal

    async def cancellable() -> Any:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        try:
            return await command
        except asyncio.CancelledError:
            raise KeyboardInterrupt from None

    return asyncio.run(cancellable())


def main() -> int:
    # Collecting garbage during imports and at exit would be a third of the start-up time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        code: int = app(backend=_run, exit_on_error=False, print_error=False)
        return code
    except (Exception, KeyboardInterrupt) as error:
        from seatrial.cli.failure import report

        return report(error, as_json="--json" in sys.argv)
