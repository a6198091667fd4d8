"""A PowerPoint deck in the book's style, and the placing of text and pictures on its slides.

Lengths are in inches, and font sizes are in points. PowerPoint does not report how much room a text
takes, so the heights of texts are estimated from their numbers of characters.
"""

import io
import math
from typing import Any, NamedTuple, TypedDict

from PIL import Image
from pptx import Presentation
from pptx.oxml.xmlchemy import OxmlElement
from pptx.util import Inches, Pt

POINTS_PER_INCH = 72

# This is PowerPoint's standard wide slide, whose sides are in the ratio 16 to 9.
SLIDE_WIDTH = 13.333
SLIDE_HEIGHT = 7.5

# These are the positions of three layouts in the default template of python-pptx.
TITLE_LAYOUT = 0
BULLETS_LAYOUT = 1
TITLE_ONLY_LAYOUT = 5

# At this size a title of 80 characters, the longest allowed, fits on two lines.
_TITLE_SIZE = 28

# The template's font, Calibri, is a little narrower than this on average, as a fraction of its
# size. Erring on the wide side leaves room for lines that end early.
_CHARACTER_WIDTH = 0.46

# PowerPoint's single spacing sets lines this many times the font's size apart.
LINE_SPACING = 1.2

# PowerPoint leaves this much room on the left and the right of a text, inside its box.
TEXT_INSET = 0.1

# Each level of a list is indented by this much, which leaves room for a bullet.
BULLET_INDENT = 0.375

# PowerPoint raises or lowers a script by 30 % by default. Its unit is 0.001 %.
_BASELINE_SHIFTS = {"super": 30_000, "sub": -25_000}


class Box(NamedTuple):
    """A rectangle on a slide."""

    left: float
    top: float
    width: float
    height: float

    def to_pptx(self) -> list[Any]:
        """Return the four lengths in the units of python-pptx."""
        return [Inches(length) for length in self]


# The title and the body have margins wide enough for a projector that crops the picture.
TITLE = Box(left=0.7, top=0.3, width=SLIDE_WIDTH - 1.4, height=0.9)
BODY = Box(left=0.7, top=1.3, width=SLIDE_WIDTH - 1.4, height=SLIDE_HEIGHT - 1.6)


class Run(TypedDict):
    """Some characters in one style. `script` is "super", "sub" or an empty string."""

    text: str
    bold: bool
    italic: bool
    script: str


Text = list[Run]


def as_text(words: str, *, bold: bool = False) -> Text:
    """Return a string as a text of one run."""
    return [Run(text=words, bold=bold, italic=False, script="")]


def as_string(text: Text) -> str:
    """Return the characters of a text, without their styles."""
    return "".join(run["text"] for run in text)


def characters_per_line(size: float, width: float) -> float:
    """Estimate how many characters fit on one line of a box of the given width."""
    character_width = _CHARACTER_WIDTH * size / POINTS_PER_INCH
    return (width - 2 * TEXT_INSET) / character_width


def text_height(text: Text, size: float, width: float) -> float:
    """Estimate the height of a text that wraps in a box of the given width."""
    n_characters = len(as_string(text))
    n_lines = max(1, math.ceil(n_characters / characters_per_line(size, width)))
    return n_lines * LINE_SPACING * size / POINTS_PER_INCH


def new_deck() -> Any:
    """Return an empty deck with wide slides, whose titles are aligned on the left."""
    deck = Presentation()
    widening = Inches(SLIDE_WIDTH) / (deck.slide_width or 1)
    deck.slide_width = Inches(SLIDE_WIDTH)
    deck.slide_height = Inches(SLIDE_HEIGHT)

    master = deck.slide_master
    for template in (master, *deck.slide_layouts):
        for shape in template.placeholders:
            # A shape with no position of its own inherits one from the master.
            if shape._element.xpath("p:spPr/a:xfrm"):
                shape.left = round(shape.left * widening)
                shape.width = round(shape.width * widening)
    move(master.placeholders[0], TITLE)
    move(master.placeholders[1], BODY)

    # python-pptx has no interface to the master's text styles, so their XML is edited.
    title_style = master._element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")[0]
    title_style.set("algn", "l")
    title_font = master._element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr/a:defRPr")[0]
    title_font.set("sz", str(Pt(_TITLE_SIZE).centipoints))
    return deck


def move(shape: Any, box: Box) -> None:
    """Give a shape the position and the size of a box."""
    shape.left, shape.top, shape.width, shape.height = box.to_pptx()


def add_slide(deck: Any, layout: int, title: Text, notes: list[Text]) -> Any:
    """Add a slide with a title and the speaker's notes, and return it."""
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    write(slide.shapes.title.text_frame, [title])
    write(slide.notes_slide.notes_text_frame, notes)
    return slide


def write(frame: Any, paragraphs: list[Text], size: int | None = None) -> None:
    """Write paragraphs into an empty text frame. The default size is the template's."""
    frame.word_wrap = True
    for index, text in enumerate(paragraphs):
        paragraph = frame.paragraphs[0] if index == 0 else frame.add_paragraph()
        for run in text:
            # The HTML of a paragraph may start with white space, which a browser does not show.
            words = run["text"] if paragraph.runs else run["text"].lstrip(" ")
            if words:
                _add_run(paragraph, words, run, size)


def _add_run(paragraph: Any, words: str, style: Run, size: int | None) -> None:
    run = paragraph.add_run()
    run.text = words
    # A property that is not set is inherited, which keeps the header of a table bold.
    if style["bold"]:
        run.font.bold = True
    if style["italic"]:
        run.font.italic = True
    if size is not None:
        run.font.size = Pt(size)
    if style["script"]:
        run.font._element.set("baseline", str(_BASELINE_SHIFTS[style["script"]]))


def add_text(slide: Any, paragraphs: list[Text], box: Box, size: int) -> Any:
    """Add a text box, and return its text frame."""
    frame = slide.shapes.add_textbox(*box.to_pptx()).text_frame
    write(frame, paragraphs, size)
    return frame


def format_paragraph(paragraph: Any, *, bullet: bool, level: int, space_after: float) -> None:
    """Set a paragraph's bullet, its level in a list, and the space below it."""
    paragraph.level = level
    paragraph.space_before = Inches(0)
    paragraph.space_after = Inches(space_after)

    # python-pptx has no interface to bullets, so the paragraph's XML is edited.
    properties = paragraph._p.get_or_add_pPr()
    if bullet:
        properties.set("marL", str(Inches(BULLET_INDENT * (level + 1))))
        properties.set("indent", str(-Inches(BULLET_INDENT)))
        marker = OxmlElement("a:buChar")
        marker.set("char", "•")
    else:
        properties.set("marL", str(Inches(BULLET_INDENT * level)))
        properties.set("indent", "0")
        marker = OxmlElement("a:buNone")
    properties.append(marker)


def add_picture(slide: Any, image: Image.Image, alt: str, box: Box) -> None:
    """Centre a picture in a box, as large as fits."""
    png = io.BytesIO()
    image.save(png, "png")  # PowerPoint cannot read the WebP format of a flipbook's frames.

    inches_per_pixel = min(box.width / image.width, box.height / image.height)
    width = inches_per_pixel * image.width
    height = inches_per_pixel * image.height
    left = box.left + (box.width - width) / 2
    top = box.top + (box.height - height) / 2
    picture = slide.shapes.add_picture(png, *Box(left, top, width, height).to_pptx())
    picture._element.nvPicPr.cNvPr.set("descr", alt)


def paginate(heights: list[float], room: float) -> list[slice]:
    """Divide a sequence among as few slides as will hold it, and fill them about equally.

    The result has a slice of the sequence for each slide. Anything that is taller than `room` gets
    a slide to itself.
    """
    pages = _fill_in_turn(heights, room)
    # Filling each slide in turn can leave the last nearly empty. So the room is reduced in small
    # steps, for as long as that needs no more slides.
    for percentage in range(95, 45, -5):
        tighter = _fill_in_turn(heights, room * percentage / 100)
        if len(tighter) > len(pages):
            break
        pages = tighter
    return pages


def _fill_in_turn(heights: list[float], room: float) -> list[slice]:
    pages = []
    start = 0
    for index in range(1, len(heights)):
        if sum(heights[start : index + 1]) > room:
            pages.append(slice(start, index))
            start = index
    pages.append(slice(start, len(heights)))
    return pages
