"""A site's folder on this machine's loopback address."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from seatrial.site.render import PATHS


class _Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path: str) -> str:
        """Only the site's own files, as its folder may hold a whole project."""
        name = urlsplit(path).path.removeprefix("/") or "index.html"
        return str(Path(self.directory, name)) if name in PATHS else ""

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Its URL, on a free port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
