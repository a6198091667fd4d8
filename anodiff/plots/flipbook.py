"""A figure with a slider, which works both in a notebook and on a static web page.

Every state of the figure is drawn in advance and embedded in the HTML as an image. The slider only
switches between the images, so it needs no running Python.
"""

import base64
import html
import io
import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from matplotlib.figure import Figure

# The page has an image, a button and a slider. The button starts or stops a timer that advances
# the slider every 250 ms. The slider's handler shows the matching image, and stops the timer if
# the user moved the slider.
#
# The handlers are inline, so that each output works without any other script. The attribute
# autocomplete="off" stops a browser from restoring the slider's position, but not the image,
# when the page is reloaded. Doubled braces are literal braces for `str.format`.
_HTML_TEMPLATE = """<div class="flipbook" data-frames='{frames}'>
<img src="{first}" alt="{alt}" style="max-width:100%"><br>
<button type="button" style="min-width:5em" onclick="
const slider = this.parentNode.querySelector('input');
this.timer = this.timer ? clearInterval(this.timer) : setInterval(() => {{
  slider.value = (+slider.value + 1) % (+slider.max + 1);
  slider.oninput();
  if (slider.value == slider.max) this.click();
}}, 250);
this.textContent = this.timer ? 'Pause' : 'Play'">Play</button>
<input type="range" min="0" max="{last}" value="0" aria-label="{label}" autocomplete="off"
style="width:55%;vertical-align:middle" oninput="
const book = this.parentNode, button = book.querySelector('button');
if (event &amp;&amp; button.timer) button.click();
book.frames ??= JSON.parse(book.dataset.frames);
book.querySelector('img').src = book.frames[this.value]"> {label}
</div>"""


class Flipbook(NamedTuple):
    """The HTML of a figure with a slider. Jupyter displays it when it is a cell's last value."""

    page: str

    def _repr_html_(self) -> str:
        return self.page

    def __repr__(self) -> str:
        return "<a figure with a slider>"


def flipbook(
    figure: Figure, draw: Callable[[Any], object], values: Iterable[Any], label: str, alt: str
) -> Flipbook:
    """Draw a figure once for each value, and show the results with a slider.

    A button plays and pauses the sequence. Moving the slider also pauses it.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure that `draw` changes.
    draw : callable
        ``draw(value)`` updates the figure for one value. The figure is not cleared between calls.
    values : iterable
        One value for each position of the slider.
    label : str
        The text beside the slider.
    alt : str
        A description of the figure, for readers who cannot see it.

    Returns
    -------
    Flipbook
        An object that Jupyter displays as HTML.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> figure = Figure(figsize=(1, 1))
    >>> anodiff.plots.flipbook(figure, figure.suptitle, ["a", "b"], "letter", alt="A letter")
    <a figure with a slider>
    """
    frames = []
    for value in values:
        draw(value)
        frames.append(_as_data_url(figure))
        # Keep the layout of the first frame, so that the axes do not shift between frames.
        figure.set_layout_engine("none")
    if not frames:
        raise ValueError("values is empty, but a flipbook needs at least one value to draw.")

    page = _HTML_TEMPLATE.format(
        frames=json.dumps(frames),
        first=frames[0],
        last=len(frames) - 1,
        alt=html.escape(alt),
        label=html.escape(label),
    )
    return Flipbook(page)


def _as_data_url(figure: Figure) -> str:
    """Render a figure as a WebP image, encoded so that it can be embedded in HTML."""
    image = io.BytesIO()
    figure.savefig(image, format="webp")
    encoded = base64.b64encode(image.getvalue()).decode()
    return f"data:image/webp;base64,{encoded}"
