"""`seatrial site`."""

import asyncio
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.text import Text

from seatrial.cli.options import Json, read_input
from seatrial.cli.output import err, out, print_json
from seatrial.cli.progress import progress
from seatrial.core.config import load_settings
from seatrial.core.errors import UsageError
from seatrial.core.text import decode, plain, some
from seatrial.models.ledger import Ledger
from seatrial.models.model import Model, chosen
from seatrial.site.folder import ensure_room, save
from seatrial.site.make import make
from seatrial.site.order import Order
from seatrial.site.preview import serving
from seatrial.site.receipt import SiteReceipt


async def command(
    brand: str = "",
    brief: Annotated[str, Parameter(allow_leading_hyphen=True)] = "",
    /,
    *,
    brief_file: Path | None = None,
    folder: Annotated[Path | None, Parameter(name="--out")] = None,
    overwrite: bool = False,
    preview: bool = False,
    model: str | None = None,
    json: Json = False,
) -> int:
    """Make a marketing site of seven pages from a brand and a brief.

    What the brief lacks becomes a marked placeholder. Exits with 0 if the site passes its checks.

    Parameters
    ----------
    brand
        The name of the product or company.
    brief
        What it is, who it is for, and any prices, figures and quotes; or - for standard input.
    brief_file
        Read the brief from this file.
    folder
        The folder to write. By default, one named after the brand.
    overwrite
        Replace the site's files there. Other files are always left alone.
    preview
        Serve the site on this machine until Ctrl-C. With no BRAND, serve the one in --out.
    model
        pydantic-ai's name for it, such as `openai-chat:NAME`. By default, SEATRIAL_MODEL.
    """
    if preview and not (brand or brief or brief_file):
        await _preview(folder or Path(), json=json)
        return 0
    order = Order.of(brand, _brief(brief, brief_file))
    folder = folder or Path(order.slug)
    ensure_room(folder, overwrite=overwrite)
    settings = load_settings(model=model)
    writer = Model(chosen(settings), Ledger(settings.budget))
    with progress():
        made = await make(order, writer)
    save(made.files, folder, overwrite=overwrite)
    answer = {"folder": str(folder.resolve()), "files": list(made.files), "receipt": made.receipt}
    answer |= {"usage": writer.ledger.usage.as_json()}
    if not json:
        _show(made.receipt)
        out.print(f"\nThe site is in {folder}. Its terms and privacy pages are drafts.")
    if preview:
        await _preview(folder, json=json, **answer)
    elif json:
        print_json(answer)
    else:
        err.print(f"To see it: seatrial site --preview --out {shlex.quote(str(folder))}")
    return 0 if made.receipt.passed else 1


def _brief(text: str, file: Path | None) -> str:
    if text and file:
        raise UsageError("There are two briefs.", "Give either BRIEF or --brief-file.")
    return decode(read_input(file or Path(text))) if file or text == "-" else text


def _show(receipt: SiteReceipt) -> None:
    for check in receipt.checks:
        sign = ("✓", "green") if check.passed else ("✗", "red")
        out.print(Text.assemble(sign, (f" {check.name:<10}", "bold"), check.summary))
        for problem in check.problems:
            out.print(f"    {plain(problem)}")
    if receipt.removed:
        removed = some([f"{each.text!r}" for each in receipt.removed])
        out.print(f"\nLeft out, as the brief does not back it: {removed}")
    if receipt.placeholders:
        out.print("\nTo fill in:", style="bold")
    for page in dict.fromkeys(each.page for each in receipt.placeholders):
        texts = (each.text for each in receipt.placeholders if each.page == page)
        out.print(f"  {page:<15}{' '.join(texts)}")


async def _preview(place: Path, /, *, json: bool, **answer: object) -> None:
    if not (place / "index.html").is_file():
        raise UsageError(f"There is no site in {place.resolve()}.", "Name its folder with --out.")
    with serving(place) as url, suppress(asyncio.CancelledError):
        if json:
            print_json(answer | {"preview_url": url})
        err.print(f"Serving {url} until Ctrl-C.")
        await asyncio.Event().wait()
