"""`make docs`: rewrites the last part of docs/cli.md from the program's own help."""

import io
from collections.abc import Iterator
from pathlib import Path

from cyclopts import App
from rich.console import Console

from seatrial.cli.main import app

PAGE = Path(__file__).parents[1] / "docs/cli.md"
MARK = "<!-- `make docs` writes the rest of this page. -->\n"


def sections(command: App, *words: str) -> Iterator[str]:
    console = Console(file=(shown := io.StringIO()), width=100, force_terminal=False, _environ={})
    app.help_print(list(words), console=console)
    text = "\n".join(line.rstrip() for line in shown.getvalue().strip().splitlines())
    heading = "#" * max(2, len(words) + 1)
    yield f"\n{heading} {' '.join(('seatrial', *words))}\n\n```text\n{text}\n```\n"
    for name in command:
        if not name.startswith("-"):
            yield from sections(command[name], *words, name)


def current() -> str:
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "".join(sections(app))


if __name__ == "__main__":
    PAGE.write_text(current(), "utf-8")
