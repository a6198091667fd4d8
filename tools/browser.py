"""A browser that reads the built site, for the site check, the slides and the PDF."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

# A busy machine can take this long to typeset a chapter's mathematics.
TIMEOUT_MILLISECONDS = 120_000

# These options stop Chromium from making network requests of its own.
_CHROMIUM_OPTIONS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_args: Any) -> None:
        """Do not print a line for each request."""


def _find_chromium() -> str:
    """Return the path of Chromium or Chrome, or exit with advice if neither is installed."""
    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not program:
        sys.exit("No browser found. Install Chromium, or set CHROMIUM to a Chrome's path.")
    return program


@contextmanager
def browse(site: Path) -> Iterator[tuple[Browser, str]]:
    """Serve the folder `site` on this machine, and yield a browser and the site's address."""
    program = _find_chromium()
    if not (site / "index.html").exists():
        sys.exit(f"There is no site in {site}. Run `make book` first.")

    # Port 0 asks the operating system for any free port.
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=program, args=_CHROMIUM_OPTIONS)
            yield browser, f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def visit(page: Page, address: str) -> None:
    """Load a page of the book, and wait until its mathematics and its fonts are ready."""
    page.set_default_timeout(TIMEOUT_MILLISECONDS)
    response = page.goto(address)
    if response is not None and not response.ok:
        sys.exit(f"The site has no page {address}. Run `make book` first.")
    # book.js adds this class when it has finished laying out the page.
    page.wait_for_selector("body.ready", state="attached")
    page.evaluate("document.fonts.ready.then(() => {})")
