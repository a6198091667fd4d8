"""Examine one page of the site on a phone, on a wide screen and on paper.

The measurements are made in the browser, by ``inspect_page.js``.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Browser, ConsoleMessage, Error, Page, ViewportSize

from tools.browser import visit
from tools.check_site.controls import check_controls

# A page of this size loads in a few seconds over a slow mobile connection.
MAX_PAGE_BYTES = 3_000_000

# This is the width of a small phone.
PHONE: ViewportSize = {"width": 375, "height": 800}
# This is a small laptop, on which both sidebars are shown and the text's column is narrow.
DESKTOP: ViewportSize = {"width": 1280, "height": 800}
# This is A4 paper, less the margins that book.css sets.
PAPER: ViewportSize = {"width": 680, "height": 990}

COLOUR_SCHEMES: tuple[Literal["light", "dark"], ...] = ("light", "dark")


class PageReport(NamedTuple):
    """A page's own faults, and what is needed to compare the page with the other pages."""

    faults: list[str]
    # The address of every link, and the identifier of every element.
    links: list[str]
    identifiers: list[str]
    # For each section's identifier, the numbers that the section's code prints.
    printed_numbers: dict[str, list[str]]
    # For each value that is glued from a chapter, its "numbers" and the "links" beside it.
    quotations: list[dict[str, list[str]]]


def split_url(url: str) -> tuple[str, str]:
    """Return the path of an address within the site, and the identifier after its "#"."""
    parts = urlsplit(url)
    return unquote(parts.path).lstrip("/"), unquote(parts.fragment)


def examine_page(browser: Browser, origin: str, name: str, site: Path) -> PageReport:
    """Examine the page `name` of the site that is built in `site` and served at `origin`."""
    faults: list[str] = []
    requests: list[str] = []

    def record_console_error(message: ConsoleMessage) -> None:
        if message.type == "error":
            faults.append(message.text)

    with browser.new_page(viewport=PHONE, has_touch=True, reduced_motion="reduce") as page:
        other_hosts = re.compile(f"^(?!{re.escape(origin)})https?:")
        page.route(other_hosts, lambda route: route.abort())
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", record_console_error)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.add_init_script(path=Path(__file__).with_name("inspect_page.js"))
        visit(page, origin + name)

        faults += page.evaluate("inspect.content()")
        faults += _check_on_phone(page)
        page.set_viewport_size(DESKTOP)
        faults += page.evaluate("inspect.onDesktop()")
        faults += _check_on_paper(page)
        facts = page.evaluate("inspect.facts()")

    faults += _check_requests(requests, origin, site)
    return PageReport(faults=faults, **facts)


def _check_on_phone(page: Page) -> Iterator[str]:
    """Check the light scheme with a mouse, and then the dark scheme by touch."""
    for scheme in COLOUR_SCHEMES:
        page.emulate_media(color_scheme=scheme)
        page.wait_for_selector(f"html[data-theme={scheme}]", state="attached")
        try:
            yield from check_controls(page, by_touch=scheme == "dark")
        except Error as error:
            yield f"a control cannot be used: {error.message.splitlines()[0]}"
        yield from page.evaluate("inspect.onPhone()")


def _check_on_paper(page: Page) -> list[str]:
    """Lay the page out as for printing, which is much faster than printing it."""
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size(PAPER)
    return page.evaluate("inspect.onPaper()")


def _check_requests(requests: list[str], origin: str, site: Path) -> Iterator[str]:
    """Check that a page asked no other host for anything, and that it is not too large."""
    own_files = set()
    for url in requests:
        if url.startswith(origin):
            # The theme and MathJax are common to all pages, and a reader fetches them only once.
            if "/_static/" not in url:
                path, _anchor = split_url(url)
                own_files.add(site / path)
        elif url.startswith("http"):
            yield f"request to another host: {url}"

    size = sum(path.stat().st_size for path in own_files if path.is_file())
    if size > MAX_PAGE_BYTES:
        yield f"the page and its images take {size:,} bytes, which is over {MAX_PAGE_BYTES:,}"
