"""The slide comments in the chapters' sources, and the layout of the slides."""

import re

import pytest
from PIL import Image
from pptx.enum.shapes import MSO_SHAPE_TYPE
from pptx.util import Inches

from tools.contents import ROOT, chapters
from tools.course.deck import SLIDE_HEIGHT, as_text, paginate
from tools.course.slides import make_deck, point_to_html
from tools.slide_comments import NO_SLIDE, SLIDE_COMMENT, parse_slide_comment

every_chapter = pytest.mark.parametrize("chapter", chapters(), ids=lambda path: path.stem)

# Nothing on a derivation's slide comes from these parts of a chapter.
NOT_IN_A_DERIVATION = [
    r"^```\{(exercise|solution)-start\}.*?^```\{\1-end\}\n```$",
    r"^```.*?^```$",
    r"^(:{3,})\{.*?^\1$",
    r"^## Summary$.*?(?=^## |\Z)",
]


def passages_without_points(source):
    """List the first line of each passage that displays a formula but lacks its 2 or 3 points."""
    for pattern in NOT_IN_A_DERIVATION:
        source = re.sub(pattern, "", source, flags=re.MULTILINE | re.DOTALL)

    first_lines = []
    for passage in re.split(r"^(?=#+ |<!-- slide:)", source, flags=re.MULTILINE):
        if "$$" not in passage:
            continue
        comment = SLIDE_COMMENT.match(passage)
        if comment is not None:
            title, points = parse_slide_comment(comment["body"])
            if title == NO_SLIDE or len(points) in (2, 3):
                continue
        first_lines.append(passage.splitlines()[0])
    return first_lines


def test_a_passage_ends_at_a_heading_or_a_slide_comment():
    formula = "\n\n$$a = b$$\n\n"
    passages = [
        "<!-- slide: Complete\n- One.\n- Two.\n-->\n\n```{code-cell}\n# A comment\n```",
        "## A heading",
        "<!-- slide: Only a title -->",
        "<!-- slide: One point\n- One.\n-->",
        "<!-- slide: none -->",
        "## Summary",
        f"## Hidden\n\n:::{{dropdown}} Proof{formula}:::\n\n```{{exercise-start}} Try\n```",
        "```{exercise-end}\n```\n",
    ]
    assert passages_without_points(formula.join(passages)) == [
        "## A heading",
        "<!-- slide: Only a title -->",
        "<!-- slide: One point",
    ]


@every_chapter
def test_every_passage_with_displayed_formulas_has_two_or_three_points(chapter):
    assert passages_without_points(chapter.read_text("utf-8")) == []


@every_chapter
def test_a_chapter_lists_its_objectives_and_has_a_summary(chapter):
    source = chapter.read_text("utf-8")
    objectives = (
        r"\n<!-- slide: What you will learn -->\n\nIn this (chapter|tutorial) you will learn:\n\n- "
    )
    assert re.search(objectives, source), "the list of objectives is missing"
    assert source.count("\n## Summary\n") == 1
    assert "\n## Recap\n" not in source


@every_chapter
def test_slide_comments_stand_alone_and_have_short_titles_without_markup(chapter):
    source = chapter.read_text("utf-8")
    bodies = re.findall(r"(?<=\n\n)<!-- slide:(.*?)-->\n\n", source, flags=re.DOTALL)
    assert len(bodies) == source.count("<!-- slide")
    for body in bodies:
        title, points = parse_slide_comment(body)
        assert re.fullmatch(r"[^$`]{1,80}", title), title
        for point in points:
            assert point.count("$") % 2 == 0, point


def test_a_slide_comment_has_a_title_and_points():
    assert parse_slide_comment(" A law ") == ("A law", [])
    assert parse_slide_comment(" A law\n- $a < b$.\n- Two.\n") == ("A law", ["$a < b$.", "Two."])


@pytest.mark.parametrize("body", ["\n- No title.\n", " A law\n- One\n  line?\n", " A\n\n- Gap.\n"])
def test_a_malformed_slide_comment_is_refused(body):
    with pytest.raises(ValueError, match="slide comment"):
        parse_slide_comment(body)


def test_a_point_keeps_its_latex_apart_from_its_markdown():
    html = point_to_html("A **bias** $b_1 < b_2$.", ROOT / "book")
    assert html == 'A <strong>bias</strong> <span class="math inline">b_1 &lt; b_2</span>.'


def test_slides_are_filled_about_equally():
    assert paginate([1] * 6, room=5) == [slice(0, 3), slice(3, 6)]
    assert paginate([1] * 5, room=5) == [slice(0, 5)]
    assert paginate([9, 1, 1], room=5) == [slice(0, 1), slice(1, 3)]


def formula(latex):
    picture = Image.new("RGB", (600, 200))
    return {"kind": "formula", "latex": latex, "number": "", "picture": picture}


def bullet(words):
    return {"kind": "text", "text": as_text(words), "bullet": True, "level": 0}


def slides_of(**item):
    """Lay out one item, check that it stays on its slides, and return them without the cover."""
    item |= {"heading": as_text("A law"), "notes": [as_text("The prose.")]}
    deck = make_deck({"title": as_text("Title"), "opening": as_text(""), "items": [item]})
    slides = list(deck.slides)[1:]
    for slide in slides:
        for shape in slide.shapes:
            assert shape.top + shape.height <= Inches(SLIDE_HEIGHT)
    return slides


def contents_of(slide):
    """List a slide's texts, and the LaTeX of its formulas, from top to bottom."""
    contents = []
    for shape in sorted(slide.shapes, key=lambda shape: shape.top):
        if shape.shape_type == MSO_SHAPE_TYPE.PICTURE:
            contents.append(shape._element.nvPicPr.cNvPr.get("descr"))
        else:
            contents += shape.text.splitlines()
    return contents


def test_a_derivation_shows_only_its_formulas_and_points_and_repeats_the_points():
    formulas = [formula(latex) for latex in "abcdef"]
    slides = slides_of(kind="derivation", formulas=formulas, points=[bullet("One"), bullet("Two")])
    assert [contents_of(slide) for slide in slides] == [
        ["A law", "a", "b", "c", "One", "Two"],
        ["A law", "d", "e", "f", "One", "Two"],
    ]


def test_a_summary_keeps_each_formula_with_its_bullet():
    blocks = []
    for latex in "abcd":
        blocks += [bullet(f"Law {latex}"), formula(latex)]
    slides = slides_of(kind="blocks", blocks=blocks)
    assert [contents_of(slide) for slide in slides] == [
        ["A law", "Law a", "a", "Law b", "b"],
        ["A law", "Law c", "c", "Law d", "d"],
    ]


def test_a_long_table_continues_under_its_header():
    body = [[as_text(str(number))] for number in range(20)]
    slides = slides_of(kind="table", header=[[as_text("n")]], body=body)
    columns = [[row.cells[0].text for row in slide.shapes[1].table.rows] for slide in slides]
    assert columns == [["n", *map(str, range(10))], ["n", *map(str, range(10, 20))]]
