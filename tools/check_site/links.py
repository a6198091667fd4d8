"""Check what connects one page of the site to another."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup

from tools.check_site.pages import PageReport, split_url

API_PAGE = "book/reference/api.html"
CLAIMS_PAGE = "book/reference/claims.html"
INDEX_PAGE = "book/reference/index.html"


def check_links(reports: dict[str, PageReport], origin: str, site: Path) -> Iterator[str]:
    """Check that each link within the site leads to a file, and to an element that exists."""
    for name, report in reports.items():
        internal_links = {link for link in report.links if link.startswith(origin)}
        for link in sorted(internal_links):
            target, anchor = split_url(link)
            is_broken = not (site / target).exists()
            if anchor and target in reports and anchor not in reports[target].identifiers:
                is_broken = True
            if is_broken:
                yield f"{name}: broken link {link.removeprefix(origin)}"


def check_claims(reports: dict[str, PageReport]) -> Iterator[str]:
    """Check that each number on the claims page is printed in a section linked beside it."""
    for quotation in reports[CLAIMS_PAGE].quotations:
        sections = [split_url(link) for link in quotation["links"]]
        printed = set()
        for name, anchor in sections:
            if name in reports:
                printed.update(reports[name].printed_numbers.get(anchor, []))

        missing = ", ".join(number for number in quotation["numbers"] if number not in printed)
        if missing:
            where = ", ".join(f"{name}#{anchor}" for name, anchor in sections) or "no link"
            yield f"{CLAIMS_PAGE}: {missing} not printed where the verdict leads: {where}"


@cache
def _read_html(path: Path) -> Any:
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def _target_exists(site: Path, page: str, href: str) -> bool:
    """Say whether a link on a page leads to an element that exists."""
    target, anchor = split_url(urljoin(page, href))
    if not (site / target).exists():
        return False
    return _read_html(site / target).find(id=anchor) is not None


def check_source_links(site: Path) -> Iterator[str]:
    """Check that each function and class of the API links to its source code, and back."""
    for signature in _read_html(site / API_PAGE).select("dl.py:is(.function, .class) > dt"):
        link = signature.select_one("a:has(> .viewcode-link)")
        if link is None or not _target_exists(site, API_PAGE, link["href"]):
            yield f"{API_PAGE}: {signature['id']} has no working link to its source"

    for path in sorted(site.glob("_modules/**/*.html")):
        name = path.relative_to(site).as_posix()
        for link in _read_html(path).select("a.viewcode-back"):
            if not _target_exists(site, name, link["href"]):
                yield f"{name}: broken link {link['href']}"


def check_index(site: Path) -> Iterator[str]:
    """Check that the index lists functions, and that each links to its documentation."""
    names = _read_html(site / INDEX_PAGE).select(".book-index code")
    if not names:
        yield f"{INDEX_PAGE}: no function is listed"
    for name in names:
        if not name.parent.get("href", "").endswith(f"#anodiff.{name.text}"):
            yield f"{INDEX_PAGE}: {name.text} does not link to its documentation"
