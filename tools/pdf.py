"""Print the whole book: ``python -m tools.pdf _build/html book.pdf``.

The site's pages are joined into one HTML document, so that the PDF has one sequence of page
numbers, and so that its links and bookmarks work. The document is printed twice. The first
printing finds the page numbers, which are then written into the contents and the index.
"""

import io
import sys
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from playwright.sync_api import Page
from pypdf import PdfReader

from tools.browser import browse, visit
from tools.contents import book_title, html_path, parts

# These pages are interactive, and would be of no use on paper.
_SCREEN_ONLY_PAGES = {"book/play.html"}

# These are the links beside headings, the links to source code, and folded code.
_SCREEN_ONLY_ELEMENTS = ".headerlink, a:has(> .viewcode-link), details.hide"

_STYLE = """
.new-page {break-before: page}
.cover {padding-top: 6cm; text-align: center}
.cover img {width: 3cm; background: none !important}
.cover .name {font-size: 28pt; line-height: 1.2; margin: 1cm 0}
.bd-article .entry {
  display: flex; justify-content: space-between; color: inherit; text-decoration: none
}
.bd-article .part {font-weight: bold; margin: 0.6rem 0 0}
"""

# Chromium writes the page number into an element of this class.
_FOOTER = '<div style="font-size:9px;margin:auto" class="pageNumber"></div>'

# An "entry" is a line of the contents, and a "place" is a number in the index.
_WRITE_PAGE_NUMBERS = """(pageNumbers) => {
  for (const link of document.querySelectorAll("a.entry, a.place")) {
    link.lastChild.textContent = pageNumbers[link.hash.slice(1)].toString();
  }
}"""


def _read_html(path: Path) -> Any:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def _anchor(address: str, fragment: str = "") -> str:
    """Return the identifier that a page, or an element of it, has in the joined document."""
    page_name = address.removesuffix(".html")
    return f"{page_name}-{fragment}".replace("/", "-")


def _printed_parts() -> dict[str, list[str]]:
    """Map each part's caption to the addresses of its printed pages."""
    printed = {}
    for caption, pages in parts().items():
        addresses = [html_path(page) for page in pages]
        printed[caption] = [address for address in addresses if address not in _SCREEN_ONLY_PAGES]
    return printed


def _read_article(site: Path, address: str, printed: list[str]) -> Any:
    """Read a page's article, and adapt its identifiers and links to the joined document."""
    article = _read_html(site / address).article
    for element in article.select(_SCREEN_ONLY_ELEMENTS):
        element.decompose()
    for element in article.select("[id]"):
        element["id"] = _anchor(address, element["id"])
    for image in article.select("img[src]"):
        image["src"] = urljoin(f"/{address}", image["src"])
    for link in article.select("a[href]:not([href^=http], [href^=mailto])"):
        target, _, fragment = urljoin(address, link["href"]).partition("#")
        if target in printed:
            link["href"] = f"#{_anchor(target, fragment)}"
        else:
            link.unwrap()
    return article


def _cover(document: Any) -> str:
    """Return the HTML of the cover, with the author and the licence from the site's footer."""
    author = document.select_one(".component-author")
    licence = document.select_one(".extra_footer")
    return f"""<div class="cover">
      <img src="/_static/logo.svg" alt="Logo">
      <p class="name">{escape(book_title())}</p>{author}{licence}
    </div>"""


def _contents(articles: dict[str, Any]) -> str:
    """Return the HTML of the table of contents, with 0 in place of each page number."""
    lines = ["<h1>Contents</h1>"]
    for caption, addresses in _printed_parts().items():
        lines.append(f'<p class="part">{escape(caption)}</p>')
        for address in addresses:
            title = escape(articles[address].h1.text)
            entry = f'<span>{title}</span><span class="number">0</span>'
            lines.append(f'<a class="entry" href="#{_anchor(address)}">{entry}</a>')
    return f'<div class="new-page">{"".join(lines)}</div>'


def join_pages(site: Path) -> tuple[str, str]:
    """Return the first page's address, and its HTML with the whole book in place of its article."""
    printed = [address for addresses in _printed_parts().values() for address in addresses]
    articles = {address: _read_article(site, address, printed) for address in printed}
    document = _read_html(site / printed[0])

    pieces = [f"<style>{_STYLE}</style>", _cover(document), _contents(articles)]
    for address, article in articles.items():
        html = article.decode_contents()
        pieces.append(f'<div class="new-page" id="{_anchor(address)}">{html}</div>')

    document.title.string = book_title()
    document.select_one("#jb-print-docs-body").decompose()
    document.article.clear()
    document.article.append(BeautifulSoup("".join(pieces), "html.parser"))

    # Sphinx loads MathJax only on a page with mathematics, and the first page may have none.
    for script in document.select("script[src*='mathjax']"):
        script.decompose()
    document.head.append(document.new_tag("script", src="/_static/mathjax/tex-chtml.js", defer=""))
    return printed[0], str(document)


def _find_page_numbers(page: Page) -> dict[str, int]:
    """Print a draft, and map the target of each link to the number of the page that holds it."""
    draft = PdfReader(io.BytesIO(page.pdf(format="A4")))
    page_numbers = {}
    for name, destination in draft.named_destinations.items():
        page_index = draft.get_destination_page_number(destination) or 0
        page_numbers[name.lstrip("/")] = page_index + 1
    return page_numbers


def write_pdf(site: Path, path: Path) -> None:
    """Print the site that is built in the folder `site` to the file `path`."""
    with browse(site) as (browser, origin):
        address, html = join_pages(site)
        page = browser.new_page()
        # The joined document takes the first page's address, so that its relative links work.
        page.route(
            origin + address, lambda route: route.fulfill(body=html, content_type="text/html")
        )
        visit(page, origin + address)
        page.set_default_timeout(0)  # Printing the whole book can take minutes.
        page.evaluate(_WRITE_PAGE_NUMBERS, _find_page_numbers(page))
        page.pdf(
            path=path,
            format="A4",
            display_header_footer=True,
            header_template="<span></span>",
            footer_template=_FOOTER,
            outline=True,
            tagged=True,
        )


if __name__ == "__main__":
    write_pdf(site=Path(sys.argv[1]).resolve(), path=Path(sys.argv[2]))
