"""Try the features that all pages have in common: menus, printing, search and downloads."""

import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import nbformat
from playwright.sync_api import Browser, Page
from pypdf import PdfReader

from tools.browser import visit
from tools.check_site.pages import DESKTOP, split_url
from tools.contents import ROOT

# This chapter has every kind of content, and the common features are tried on it.
SAMPLE_CHAPTER = "book/fbm.html"

# Each query has the chapters that teach its subject, one of which must be the first result. One
# query lacks its accent, and one is in American spelling.
SEARCHES = {
    "Davies–Harte": ["simulating"],
    "bispectrum": ["bispectrum"],
    "identify": ["learning-to-choose"],
    "Levy walk": ["five-models", "long-waits"],
    "localization error": ["looking", "microscope", "film"],
}

# The end of a line of code is this many characters, which are enough to identify the line.
_LINE_ENDING_LENGTH = 12


def _without_spaces(text: str) -> str:
    """Remove all white space, which is not reliable in text that is extracted from a PDF."""
    return "".join(text.split())


def check_contents_menu(page: Page) -> Iterator[str]:
    """Check that the contents of a page close when an entry is chosen on a phone."""
    page.locator(".secondary-toggle").filter(visible=True).click()
    page.locator("dialog[open] a[href^='#']").last.click()
    if page.locator("dialog[open]").count():
        yield "the contents stay open over the text"


def check_printing(page: Page) -> Iterator[str]:
    """Print a real PDF, and look in it for the visible code and the key to the questions."""
    code_toggle = page.locator("details.hide > summary").first
    code_toggle.click()
    visible_code = page.locator(".cell_input pre:not(details.hide:not([open]) *)")
    lines = "\n".join(visible_code.all_text_contents()).splitlines()
    first_verdict = page.locator(".reason strong").first.text_content() or ""

    pdf = PdfReader(io.BytesIO(page.pdf(format="A4")))
    printed = _without_spaces("".join(sheet.extract_text() for sheet in pdf.pages))
    for line in lines:
        ending = _without_spaces(line)[-_LINE_ENDING_LENGTH:]
        if line.isascii() and ending not in printed:
            yield f"not printed: {line.strip()}"

    _, _, key = printed.partition(_without_spaces("Answers to the quick questions"))
    if _without_spaces(f"A {first_verdict}") not in key:
        yield "the answers to the quick questions are not printed at the end"

    code_toggle.click()
    if page.locator("article details[open]").count():
        yield "printing leaves the solutions open"


def check_search(page: Page, origin: str) -> Iterator[str]:
    """Type each of the queries, and check the order, the uniqueness and the text of the results."""
    for query, expected_chapters in SEARCHES.items():
        visit(page, f"{origin}search.html")
        search_box = page.locator("input[type=search]").filter(visible=True).first
        search_box.fill(query)
        search_box.press("Enter")
        page.wait_for_selector("#search-results .search-summary:not(:empty)")

        found_pages = []
        for link in page.locator("#search-results li > a").all():
            path, _anchor = split_url(link.get_attribute("href") or "")
            found_pages.append(Path(path).stem)
        if not found_pages or found_pages[0] not in expected_chapters:
            yield f"searching for {query} gives {found_pages[:1]} first, not {expected_chapters[0]}"
            continue
        for name, count in Counter(found_pages).items():
            # These two pages are listed once for each function or term that matches.
            if count > 1 and name not in ("api", "glossary"):
                yield f"searching for {query} lists {name} {count} times"

        page.locator("#search-results li").first.locator(".context").wait_for()
        for excerpt in page.locator("#search-results .context").all_inner_texts():
            if re.search(r"\\|Notebook|Show the code", excerpt):
                yield f"searching for {query} shows markup or a menu: {excerpt[:60]}"


def check_notebook_download(browser: Browser, site: Path) -> Iterator[str]:
    """Save a chapter's notebook, with the site opened from the disk instead of from a server."""
    with browser.new_page(viewport=DESKTOP) as page:
        visit(page, (site / SAMPLE_CHAPTER).as_uri())
        page.locator(".dropdown-download-buttons > button").click()
        with page.expect_download() as download:
            page.locator(".dropdown-download-buttons .btn-save").first.click()
        notebook = nbformat.read(download.value.path(), as_version=4)
        if "pip install" not in notebook.cells[0].source:
            yield "a downloaded notebook does not say how to get the package"


def check_wheel(site: Path) -> Iterator[str]:
    """Check that the site's wheel holds every module, network and data file of the package."""
    packed = set()
    for path in site.glob("downloads/*.whl"):
        with zipfile.ZipFile(path) as wheel:
            packed.update(wheel.namelist())

    needed = {f"anodiff/data/{path.name}" for path in ROOT.glob("data/*.*")}
    for extension in ("py", "pyi", "onnx"):
        for path in ROOT.glob(f"anodiff/**/*.{extension}"):
            needed.add(path.relative_to(ROOT).as_posix())

    missing = sorted(needed - packed)
    if missing:
        yield f"the wheel lacks {', '.join(missing)}"
