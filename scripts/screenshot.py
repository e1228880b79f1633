"""Remakes docs/dashboard.png: the bundled example's page, from a real `seatrial serve`.

It needs chromium and a sandbox. The picture in the docs has Debian's fonts-inter, fonts-sil-charis
and fonts-jetbrains-mono.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "dashboard.png"


def capture(link: str) -> None:
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--disable-lcd-text"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        page.set_default_timeout(180_000)
        page.goto(link)
        page.get_by_role("button", name="Sign in as admin").click()
        page.get_by_role("button", name="Run the example").click()
        page.get_by_role("heading", name="Proven").wait_for()
        page.screenshot(path=PICTURE)


def main(home: str) -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("SEATRIAL_")}
    env |= {f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "DATA", "CACHE")}
    serve = [Path(sys.executable).with_name("seatrial"), "serve", "--port", "0"]
    with subprocess.Popen(serve, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            capture(next(line for line in server.stdout if "/sign-in#" in line).split()[-1])
        finally:
            server.terminate()
    print(f"{PICTURE}: {PICTURE.stat().st_size // 1000} kB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)
