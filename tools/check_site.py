"""Open every page of the built site in a browser: ``python -m tools.check_site _build/html``."""

import os
import shutil
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Browser, sync_playwright

MOST_BYTES = 3_000_000
PHONE = {"width": 375, "height": 800}
SEARCHES = {"Davies–Harte": "simulating", "bispectrum": "bispectrum"}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_INSPECT = """async () => {
  document.querySelectorAll('article details').forEach(d => d.open = true);
  document.querySelectorAll('.toggle-hidden').forEach(d => d.classList.remove('toggle-hidden'));
  await window.MathJax?.startup?.promise;
  const all = selector => [...document.querySelectorAll(selector)], faults = [];
  for (const image of document.images) {
    if (!image.complete || !image.naturalWidth) faults.push('broken image ' + image.alt);
    if (!image.alt.trim() || /\\.(png|svg)$/.test(image.alt)) faults.push('no alt text');
  }
  for (const math of all('.math'))
    if (!math.querySelector('mjx-container') || math.querySelector('mjx-merror, [style*="red"]'))
      faults.push('unrendered mathematics ' + math.textContent.slice(0, 60));
  const prose = document.querySelector('article')?.cloneNode(true);
  prose?.querySelectorAll('pre, code, .math, script, style').forEach(node => node.remove());
  const raw = prose?.textContent.match(/\\$[^$]+\\$|\\\\[a-z]{2,}/);
  if (raw) faults.push('unrendered mathematics ' + raw[0].slice(0, 60));
  if (document.documentElement.scrollWidth > innerWidth) faults.push('scrolls sideways');
  return {faults, links: all('a[href]').map(a => a.href), ids: all('[id]').map(node => node.id)};
}"""


class _Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_: Any) -> None:
        pass


def find_faults(site: Path, searches: dict[str, str]) -> list[str]:
    """Return a line for each fault in the site."""
    program = (
        os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if not program:
        sys.exit("No browser found. Install Chromium, or set CHROMIUM to a Chrome's path.")
    pages = [path.relative_to(site).as_posix() for path in sorted(site.rglob("*.html"))]
    pages = [page for page in pages if not page.startswith("_")]
    if not pages:
        return [f"{site}: no pages"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=site))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    origin = f"http://127.0.0.1:{server.server_port}/"
    with server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET)
        seen = {page: _visit(browser, origin, page, site) for page in pages}
        faults = [f"{page}: {fault}" for page, found in seen.items() for fault in found["faults"]]
        faults += [*_broken_links(seen, origin, site), *_failed_searches(browser, origin, searches)]
        server.shutdown()
    return faults


def _visit(browser: Browser, origin: str, name: str, site: Path) -> dict[str, Any]:
    faults, loaded = [], set()

    def route(request: Any) -> None:
        url = request.request.url
        if url.startswith(origin):
            loaded.add(site / _path(url))
            request.continue_()
        else:
            faults.append(f"request to another host: {url}")
            request.abort()

    with browser.new_page(viewport=PHONE) as page:  # type: ignore[arg-type]
        page.route("**/*", route)
        page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(origin + name, wait_until="networkidle")
        found = page.evaluate(_INSPECT)
    # The theme and MathJax are shared by all pages, and fetched once.
    own = [path for path in loaded if path.is_file() and "_static" not in path.parts]
    if (size := sum(path.stat().st_size for path in own)) > MOST_BYTES:
        faults.append(f"weighs {size:,} bytes")
    return found | {"faults": faults + found["faults"]}


def _path(url: str) -> str:
    return unquote(urlsplit(url).path).lstrip("/")


def _broken_links(seen: dict[str, Any], origin: str, site: Path) -> Iterator[str]:
    for page, found in seen.items():
        for link in sorted({link for link in found["links"] if link.startswith(origin)}):
            target, anchor = _path(link), unquote(urlsplit(link).fragment)
            lost = anchor and target in seen and anchor not in seen[target]["ids"]
            if lost or not (site / target).exists():
                yield f"{page}: broken link {link.removeprefix(origin)}"


def _failed_searches(browser: Browser, origin: str, searches: dict[str, str]) -> Iterator[str]:
    for words, chapter in searches.items():
        with browser.new_page() as page:
            page.goto(f"{origin}search.html?q={words}", wait_until="networkidle")
            page.wait_for_selector("#search-results .search-summary:not(:empty)")
            if not page.locator(f"#search-results a[href*='{chapter}.html']").count():
                yield f"searching for {words} does not find {chapter}"


if __name__ == "__main__":
    lines = find_faults(Path(sys.argv[1]).resolve(), SEARCHES)
    print("\n".join(lines) or "The site has no faults.")
    sys.exit(bool(lines))
