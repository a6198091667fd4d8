"""Use the controls of a page as a reader would: with a mouse, a finger and the keyboard."""

import base64
import io
import json
from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image
from playwright.sync_api import Locator, Page

from tools.browser import visit

# A flipbook that is still playing would show another picture within this time.
_FRAME_MILLISECONDS = 300

# On a scale from 0 to 255, text is darker than this, and the noise of compression is lighter.
_MAX_INK_BRIGHTNESS = 160

# This is either Locator.click or Locator.tap.
Press = Callable[[Locator], None]


def check_controls(page: Page, *, by_touch: bool) -> Iterator[str]:
    """Use the first control of each kind with the mouse, or else the last with a finger."""
    press: Press = Locator.tap if by_touch else Locator.click
    checks = [
        ("article details.solution", _check_dropdown),
        ("article details.sd-dropdown", _check_dropdown),
        ("article details.hide", _check_dropdown),
        (".question .answer", _check_answer),
        ("article figure img", _check_figure),
        (".flipbook", _check_flipbook),
        (".playground.game", _check_game),
    ]
    for selector, check in checks:
        controls = page.locator(selector).filter(visible=True).all()
        if controls:
            control = controls[-1] if by_touch else controls[0]
            yield from check(control, press)

    for sliders in page.locator(".playground.sliders").all():
        yield from _check_sliders(sliders)


def _check_dropdown(dropdown: Locator, press: Press) -> Iterator[str]:
    title = dropdown.locator("summary").first
    press(title)
    is_open = dropdown.get_attribute("open") is not None
    n_open = dropdown.page.locator("article details[open]").count()
    if not is_open or n_open != 1:
        yield f"a click on {title.inner_text()!r} does not open that dropdown alone"
    title.press("Enter")


def _check_answer(answer: Locator, press: Press) -> Iterator[str]:
    reason = answer.locator("xpath=following-sibling::*[1]/div")
    shown_at_first = reason.is_visible()
    press(answer)
    shown_after_press = reason.is_visible()
    answer.press("Enter")
    shown_after_enter = reason.is_visible()
    if shown_at_first or not shown_after_press or shown_after_enter:
        yield "an answer to a question does not show and hide its reason"


def _check_figure(figure: Locator, press: Press) -> Iterator[str]:
    press(figure)
    enlarged = figure.page.locator("dialog[open] img").bounding_box()
    original = figure.bounding_box()
    if enlarged is None or original is None or enlarged["width"] < original["width"]:
        yield "a figure does not enlarge"
    figure.page.keyboard.press("Escape")


def _check_flipbook(flipbook: Locator, press: Press) -> Iterator[str]:
    """Start a flipbook, move its slider to the second picture, and check that it stays there."""
    slider = flipbook.locator("input")
    press(flipbook.locator("button"))
    flipbook.page.wait_for_timeout(_FRAME_MILLISECONDS)
    slider.press("Home")
    slider.press("ArrowRight")
    flipbook.page.wait_for_timeout(_FRAME_MILLISECONDS)

    frames = json.loads(flipbook.get_attribute("data-frames") or "")
    picture = flipbook.locator("img").get_attribute("src")
    if slider.input_value() != "1" or picture != frames[1]:
        yield "a slider does not pause its flipbook at the chosen picture"


def _check_game(game: Locator, press: Press) -> Iterator[str]:
    """Make a guess, go on to the next track, and reload the page."""
    page = game.page
    press(game.locator(".choices button").last)
    if "The classifier said" not in game.locator("[role=status]").inner_text():
        yield "the game does not answer a guess"
    if game.locator(".action").evaluate("button => inspect.canBeCovered(button)"):
        yield 'a floating button can cover "Next track"'

    page.keyboard.press("Enter")
    score = game.locator(".score").inner_text()
    if "Track 1 " in score:
        yield "the game does not go on to the next track"

    visit(page, page.url)
    if game.locator(".score").inner_text() != score:
        yield "the game forgets its score when the reader comes back"


def _check_sliders(box: Locator) -> Iterator[str]:
    """Move all the sliders to each end, and look at every picture that they can show."""
    states = json.loads(box.locator("script").text_content() or "")
    for key, state in [("Home", states[0]), ("End", states[-1])]:
        for slider in box.locator("input").all():
            slider.press(key)
        text = box.locator("[role=status]").inner_text()
        pictures = [image.get_attribute("src") for image in box.locator("img").all()]
        if [text, *pictures] != state:
            yield "some sliders do not agree with what they show"

    n_clipped = 0
    for _text, *pictures in states:
        n_clipped += sum(is_clipped(picture) for picture in pictures)
    if n_clipped:
        yield f"a label is cut off at the edge of {n_clipped} of the sliders' pictures"


def is_clipped(data_url: str) -> bool:
    """Say whether the ink of a picture, which is given as a data URL, reaches any of its edges."""
    data = base64.b64decode(data_url.partition(";base64,")[2])
    brightness = np.asarray(Image.open(io.BytesIO(data)).convert("L"))
    edges = [brightness[0], brightness[-1], brightness[:, 0], brightness[:, -1]]
    return any(edge.min() < _MAX_INK_BRIGHTNESS for edge in edges)
