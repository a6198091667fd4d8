"""Make slides from each chapter's built page: ``python -m tools.course.slides _build/html FOLDER``.

``read_page.js`` reads a page in the browser, and returns a list of *items*, such as a figure, a
table or a derivation. Each kind of item has a function here that lays it out on one or more slides.
Lengths are in inches, and font sizes are in points.
"""

import base64
import io
import sys
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from PIL import Image
from playwright.sync_api import Page, ViewportSize
from pptx.enum.text import PP_ALIGN
from pptx.util import Inches, Pt

from tools.browser import browse, visit
from tools.contents import book_title, chapters, file_stem, html_path
from tools.course.deck import (
    BODY,
    BULLET_INDENT,
    BULLETS_LAYOUT,
    LINE_SPACING,
    POINTS_PER_INCH,
    TEXT_INSET,
    TITLE_LAYOUT,
    TITLE_ONLY_LAYOUT,
    Box,
    Text,
    add_picture,
    add_slide,
    add_text,
    as_string,
    as_text,
    characters_per_line,
    format_paragraph,
    move,
    new_deck,
    paginate,
    text_height,
    write,
)
from tools.notebooks import to_markdown
from tools.slide_comments import parse_slide_comment

# An item is a dictionary from read_page.js. So is a block, which is a paragraph or a formula.
Item = dict[str, Any]
Block = dict[str, Any]

# The chapter's title fills the first slide.
_COVER_SIZE = 44
# Text of this size can be read from the back of a lecture room.
_TEXT_SIZE = 24
# The points of a derivation are smaller, so that its formulas stand out. So are short tables.
_MEDIUM_SIZE = 20
# Captions and long tables have the smallest size that is still readable when projected.
_SMALL_SIZE = 16

# This gap between blocks is about half a line of text.
_BLOCK_GAP = 0.16
# A derivation's slide spreads out its formulas by at most this much each, so they stay together.
_MAX_FORMULA_PADDING = 0.35
# Formulas are reduced at most to this fraction of their size, before they go on to another slide.
_MIN_FORMULA_SCALE = 0.75
# This is room for an equation's number such as "(T1.10)". The other side is kept equally clear.
_NUMBER_WIDTH = 1.2

# A formula's picture has this many pixels to each pixel of the page, to stay sharp when projected.
_PIXEL_RATIO = 3
# The page has 96 pixels to the inch. Enlarged 1.9 times, a formula is about as large as the text.
_FORMULA_INCHES_PER_PIXEL = 1.9 / 96 / _PIXEL_RATIO
# The window is wide so that no formula is broken, and low because that makes screenshots faster.
_VIEWPORT: ViewportSize = {"width": 1200, "height": 240}

# A column's width follows its longest text up to this many characters. Longer texts wrap.
_MAX_COLUMN_CHARACTERS = 50
# The margins of a table's cell are about as wide as this many characters.
_CELL_MARGIN_CHARACTERS = 4
# This is the sum of the top and bottom margins of a table's cell, with a little to spare.
_CELL_PADDING = 0.14

# Code needs a font of fixed width, and every computer has this one.
_CODE_FONT = "Courier New"
# Each character of that font has this width, as a fraction of the font's size.
_CODE_CHARACTER_WIDTH = 0.6


def _text_block_height(block: Block, size: int) -> float:
    width = BODY.width - BULLET_INDENT * (block["level"] + 1)
    return text_height(block["text"], size, width) + _BLOCK_GAP


def _formula_height(formula: Block) -> float:
    """Return the height of a formula at its usual size, or at the size that fits the width."""
    picture = formula["picture"]
    max_width = BODY.width - 2 * _NUMBER_WIDTH
    inches_per_pixel = min(_FORMULA_INCHES_PER_PIXEL, max_width / picture.width)
    return picture.height * inches_per_pixel


def _place_formula(slide: Any, formula: Block, top: float, height: float) -> None:
    """Centre a formula across the slide, with its number on the right."""
    box = Box(BODY.left + _NUMBER_WIDTH, top, BODY.width - 2 * _NUMBER_WIDTH, height)
    add_picture(slide, formula["picture"], formula["latex"], box)
    if formula["number"]:
        number = as_text(formula["number"])
        number_height = text_height(number, _SMALL_SIZE, BODY.width) + _CELL_PADDING
        number_top = top + (height - number_height) / 2
        number_box = Box(box.left + box.width, number_top, _NUMBER_WIDTH, number_height)
        frame = add_text(slide, [number], number_box, _SMALL_SIZE)
        frame.paragraphs[0].alignment = PP_ALIGN.RIGHT


def _place_text_blocks(slide: Any, blocks: list[Block], top: float, size: int) -> float:
    """Write consecutive paragraphs in one shape, and return the height that they take.

    The first paragraphs of a slide go in its placeholder, which PowerPoint's outline shows.
    """
    height = sum(_text_block_height(block, size) for block in blocks)
    box = BODY._replace(top=top, height=height)
    shape = slide.placeholders[1]
    if shape.text_frame.text:
        shape = slide.shapes.add_textbox(*box.to_pptx())
    else:
        move(shape, box)

    write(shape.text_frame, [block["text"] for block in blocks], size)
    for paragraph, block in zip(shape.text_frame.paragraphs, blocks, strict=True):
        format_paragraph(
            paragraph, bullet=block["bullet"], level=block["level"], space_after=_BLOCK_GAP
        )
    return height


def _add_derivation(deck: Any, item: Item) -> None:
    """Show a passage's formulas above the points that the author wrote for them.

    If the formulas need several slides, each slide repeats the points, which define the symbols.
    """
    points = item["points"]
    points_height = sum(_text_block_height(point, _MEDIUM_SIZE) for point in points)
    room = BODY.height - points_height
    heights = [_formula_height(formula) + _BLOCK_GAP for formula in item["formulas"]]
    layout = BULLETS_LAYOUT if points else TITLE_ONLY_LAYOUT

    for selection in paginate(heights, room / _MIN_FORMULA_SCALE):
        slide = add_slide(deck, layout, item["heading"], item["notes"])
        formulas = item["formulas"][selection]
        total_height = sum(heights[selection])
        scale = min(1, room / total_height)
        spare_height = room - scale * total_height
        padding = min(spare_height / (len(formulas) + 1), _MAX_FORMULA_PADDING)

        top = BODY.top + padding
        for formula in formulas:
            height = scale * _formula_height(formula)
            _place_formula(slide, formula, top, height)
            top += height + scale * _BLOCK_GAP + padding
        if points:
            _place_text_blocks(slide, points, top, _MEDIUM_SIZE)


def _block_height(block: Block) -> float:
    if block["kind"] == "formula":
        return _formula_height(block) + _BLOCK_GAP
    return _text_block_height(block, _TEXT_SIZE)


def _keep_together(blocks: list[Block]) -> list[list[Block]]:
    """Group the blocks that belong on one slide, such as a formula and the text before it."""
    groups: list[list[Block]] = []
    for block in blocks:
        starts_group = block["kind"] == "text" and block["level"] == 0 and block["bullet"]
        if block["kind"] == "text" and not block["bullet"]:
            # A paragraph that starts in lower case, as "where" does, continues a sentence.
            starts_group = not as_string(block["text"])[:1].islower()
        if starts_group or not groups:
            groups.append([])
        groups[-1].append(block)

    # A group that is too tall for one slide has to be split after all.
    fitting = []
    for group in groups:
        heights = [_block_height(block) for block in group]
        fitting += [group[selection] for selection in paginate(heights, BODY.height)]
    return fitting


def _add_blocks(deck: Any, item: Item) -> None:
    """Show paragraphs, bullets and formulas in their order, on as many slides as they need."""
    groups = _keep_together(item["blocks"])
    heights = [sum(_block_height(block) for block in group) for group in groups]
    for selection in paginate(heights, BODY.height):
        blocks = [block for group in groups[selection] for block in group]
        has_text = any(block["kind"] == "text" for block in blocks)
        layout = BULLETS_LAYOUT if has_text else TITLE_ONLY_LAYOUT
        slide = add_slide(deck, layout, item["heading"], item["notes"])

        top = BODY.top
        for kind, consecutive in groupby(blocks, key=lambda block: block["kind"]):
            if kind == "text":
                top += _place_text_blocks(slide, list(consecutive), top, _TEXT_SIZE)
                continue
            for formula in consecutive:
                _place_formula(slide, formula, top, _formula_height(formula))
                top += _block_height(formula)


def _add_figure(deck: Any, item: Item) -> None:
    """Show a figure above its caption."""
    slide = add_slide(deck, TITLE_ONLY_LAYOUT, item["heading"], item["notes"])
    caption_height = text_height(item["caption"], _SMALL_SIZE, BODY.width) + _BLOCK_GAP
    picture_box = BODY._replace(height=BODY.height - caption_height)
    caption_box = BODY._replace(top=BODY.top + picture_box.height, height=caption_height)
    add_picture(slide, item["picture"], item["alt"], picture_box)
    add_text(slide, [item["caption"]], caption_box, _SMALL_SIZE)


def _column_widths(rows: list[list[Text]]) -> list[float]:
    """Divide the slide's width among a table's columns, by the lengths of their texts."""
    weights = []
    for column in zip(*rows, strict=True):
        longest = max(len(as_string(cell)) for cell in column)
        weights.append(min(longest, _MAX_COLUMN_CHARACTERS) + _CELL_MARGIN_CHARACTERS)
    return [BODY.width * weight / sum(weights) for weight in weights]


def _row_height(row: list[Text], widths: list[float], size: int) -> float:
    cells = zip(row, widths, strict=True)
    return max(text_height(cell, size, width) for cell, width in cells) + _CELL_PADDING


def _table_font_size(rows: list[list[Text]], widths: list[float]) -> int:
    """Choose the larger size if the table then fits on one slide, and no word has to be split."""
    if sum(_row_height(row, widths, _MEDIUM_SIZE) for row in rows) > BODY.height:
        return _SMALL_SIZE
    for row in rows:
        for cell, width in zip(row, widths, strict=True):
            for word in as_string(cell).split(" "):
                if len(word) > characters_per_line(_MEDIUM_SIZE, width):
                    return _SMALL_SIZE
    return _MEDIUM_SIZE


def _add_table(deck: Any, item: Item) -> None:
    """Show a table that can be edited. A long one continues on further slides, with its header."""
    widths = _column_widths(item["header"] + item["body"])
    size = _table_font_size(item["header"] + item["body"], widths)
    header_height = sum(_row_height(row, widths, size) for row in item["header"])
    body_heights = [_row_height(row, widths, size) for row in item["body"]]

    for selection in paginate(body_heights, BODY.height - header_height):
        slide = add_slide(deck, TITLE_ONLY_LAYOUT, item["heading"], item["notes"])
        rows = item["header"] + item["body"][selection]
        table = slide.shapes.add_table(len(rows), len(widths), *BODY.to_pptx()).table
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Inches(width)
        for table_row, row in zip(table.rows, rows, strict=True):
            table_row.height = Inches(_row_height(row, widths, size))
            for cell, text in zip(table_row.cells, row, strict=True):
                write(cell.text_frame, [text], size)


def _add_code(deck: Any, item: Item) -> None:
    """Show a cell's code and then, in bold, its output, in the largest size that fits."""
    # PowerPoint keeps an indentation that is made of no-break spaces.
    code = item["code"].replace(" ", "\xa0").splitlines()
    output = item["output"].replace(" ", "\xa0").splitlines()
    lines = [as_text(line) for line in [*code, ""]]
    lines += [as_text(line, bold=True) for line in output]

    longest_line = max(len(line) for line in code + output)
    size_for_width = (BODY.width - 2 * TEXT_INSET) / (_CODE_CHARACTER_WIDTH * longest_line)
    size_for_height = BODY.height / (LINE_SPACING * len(lines))
    size = min(_TEXT_SIZE, int(POINTS_PER_INCH * min(size_for_width, size_for_height)))

    slide = add_slide(deck, TITLE_ONLY_LAYOUT, item["heading"], item["notes"])
    frame = add_text(slide, lines, BODY, size)
    for paragraph in frame.paragraphs:
        # An empty line has no run, and takes its height from the paragraph's own font.
        paragraph.font.size = Pt(size)
        for run in paragraph.runs:
            run.font.name = _CODE_FONT


def _with_letters(texts: list[Text]) -> list[Text]:
    """Put "A.", "B." and so on before some texts."""
    pairs = zip(ascii_uppercase, texts, strict=False)
    return [as_text(f"{letter}.  ") + text for letter, text in pairs]


def _add_question(deck: Any, item: Item) -> None:
    """Show a quick question and its answers. The reasons are in the speaker's notes."""
    slide = add_slide(deck, TITLE_ONLY_LAYOUT, item["heading"], _with_letters(item["reasons"]))
    frame = add_text(slide, [item["question"], *_with_letters(item["answers"])], BODY, _TEXT_SIZE)
    for paragraph in frame.paragraphs:
        paragraph.space_after = Inches(1.5 * _BLOCK_GAP)


_ADD_ITEM = {
    "blocks": _add_blocks,
    "code": _add_code,
    "derivation": _add_derivation,
    "figure": _add_figure,
    "question": _add_question,
    "table": _add_table,
}


def _add_cover(deck: Any, chapter: dict[str, Any]) -> None:
    slide = add_slide(deck, TITLE_LAYOUT, chapter["title"], notes=[chapter["opening"]])
    title = slide.shapes.title.text_frame.paragraphs[0]
    title.alignment = PP_ALIGN.CENTER
    title.font.size = Pt(_COVER_SIZE)
    slide.placeholders[1].text = f"{book_title()}\nCC BY 4.0"


def make_deck(chapter: dict[str, Any]) -> Any:
    """Return the slides of a chapter that `read_chapter_page` has read."""
    deck = new_deck()
    deck.core_properties.title = as_string(chapter["title"])
    deck.core_properties.author = book_title()
    # The template has the name of the library's author in these two properties.
    deck.core_properties.comments = ""
    deck.core_properties.last_modified_by = ""

    _add_cover(deck, chapter)
    for item in chapter["items"]:
        _ADD_ITEM[item["kind"]](deck, item)
    return deck


def point_to_html(point: str, folder: Path) -> str:
    """Convert a slide's point from Markdown. Its LaTeX is left in elements of the class "math"."""
    markdown = to_markdown(point, folder, cited=set())
    return MarkdownIt().use(dollarmath_plugin).renderInline(markdown)


def _load_figure(page: Page, source: str) -> Image.Image:
    """Load an image from its address, or from the data that the address itself holds."""
    if source.startswith("data:"):
        data = base64.b64decode(source.partition(";base64,")[2])
    else:
        data = page.request.get(source).body()
    return Image.open(io.BytesIO(data))


def _photograph_formula(page: Page, position: int) -> Image.Image:
    page.evaluate("position => chapterReader.showOnlyFormula(position)", position)
    screenshot = page.locator("body > mjx-container").screenshot()
    return Image.open(io.BytesIO(screenshot))


def read_chapter_page(page: Page, folder: Path) -> dict[str, Any]:
    """Read the chapter that is open in the browser, with a picture of each figure and formula.

    `folder` holds the chapter's source, to which any link in a slide's point is relative. Taking
    the pictures of the formulas empties the page.
    """
    page.add_script_tag(path=Path(__file__).with_name("read_page.js"))
    comments = {}
    for body in page.evaluate("chapterReader.slideComments()"):
        title, points = parse_slide_comment(body)
        html_points = [point_to_html(point, folder) for point in points]
        comments[body] = {"title": title, "points": html_points}
    chapter = page.evaluate("comments => chapterReader.read(comments)", comments)

    for item in chapter["items"]:
        if item["kind"] == "figure":
            item["picture"] = _load_figure(page, item["source"])
        for block in item.get("formulas", []) + item.get("blocks", []):
            if block["kind"] == "formula":
                block["picture"] = _photograph_formula(page, block["position"])
    return chapter


def write_slides(site: Path, folder: Path) -> None:
    """Write a deck to `folder` for each chapter of the site that is built in `site`."""
    folder.mkdir(parents=True, exist_ok=True)
    with browse(site) as (browser, origin):
        page = browser.new_page(device_scale_factor=_PIXEL_RATIO, viewport=_VIEWPORT)
        for source in chapters():
            visit(page, origin + html_path(source))
            chapter = read_chapter_page(page, source.parent)
            make_deck(chapter).save(folder / f"{file_stem(source)}.pptx")


if __name__ == "__main__":
    write_slides(site=Path(sys.argv[1]).resolve(), folder=Path(sys.argv[2]))
