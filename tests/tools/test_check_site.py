"""The parts of the site check that need no browser must notice the faults that they look for."""

import base64
import io

import pytest
from PIL import Image

from tools.check_site import links
from tools.check_site.controls import is_clipped


@pytest.mark.parametrize(("ink_column", "expected"), [(0, True), (2, False)])
def test_a_picture_is_clipped_if_its_ink_reaches_an_edge(ink_column, expected):
    image = Image.new("L", (20, 20), color=255)
    image.putpixel((ink_column, 10), 0)
    png = io.BytesIO()
    image.save(png, "png")
    data = base64.b64encode(png.getvalue()).decode()
    assert is_clipped(f"data:image/png;base64,{data}") == expected


def write_page(site, name, html):
    (site / name).parent.mkdir(parents=True, exist_ok=True)
    (site / name).write_text(html, encoding="utf-8")


def test_a_function_without_a_link_to_its_source_is_reported(tmp_path):
    def entry(name, link):
        return f'<dl class="py function"><dt id="{name}">{link}</dt></dl>'

    def link_to(anchor):
        return f'<a href="../../_modules/m.html#{anchor}"><span class="viewcode-link"></span></a>'

    api = entry("linked", link_to("f")) + entry("lost", link_to("g")) + entry("unlinked", "")
    write_page(tmp_path, links.API_PAGE, api)
    write_page(tmp_path, "_modules/m.html", '<div id="f"></div>')
    faults = list(links.check_source_links(tmp_path))
    assert [fault.split()[1] for fault in faults] == ["lost", "unlinked"]


def test_a_function_that_the_index_does_not_link_is_reported(tmp_path):
    linked = '<p><a href="api.html#anodiff.fgn"><code>fgn</code></a></p>'
    unlinked = "<p><code>simulate</code></p>"
    write_page(tmp_path, links.INDEX_PAGE, f'<div class="book-index">{linked}{unlinked}</div>')
    [fault] = links.check_index(tmp_path)
    assert "simulate" in fault
