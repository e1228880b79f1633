"""`seatrial mcp`."""

from seatrial.cli.extras import require


async def command() -> None:
    """Serve locate, prove, drift and feedback to a coding agent, on standard input and output."""
    require("mcp", "mcp")
    from seatrial.mcp.server import build

    await build().run_stdio_async()
