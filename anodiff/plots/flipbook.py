"""A figure with a slider, which works in a notebook and in a static page."""

import base64
import html
import io
import json
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from matplotlib.figure import Figure

_PAGE = """<div class="flipbook" data-frames='{frames}'>
<img src="{first}" alt="{alt}" style="max-width:100%"><br>
<button type="button" onclick="const s=this.parentNode.querySelector('input');
clearInterval(this.timer);s.value=0;s.oninput();this.timer=setInterval(()=>{{
s.stepUp();s.oninput();if(s.value==s.max)clearInterval(this.timer)}},250)">Play</button>
<input type="range" min="0" max="{last}" value="{start}" aria-label="{label}" style="width:60%"
oninput="const p=this.parentNode;p.frames??=JSON.parse(p.dataset.frames);
p.querySelector('img').src=p.frames[this.value]"> {label}
</div>"""


class Flipbook(NamedTuple):
    """HTML that Jupyter displays."""

    page: str

    def _repr_html_(self) -> str:
        return self.page

    def __repr__(self) -> str:
        return "<a figure with a slider>"


def flipbook(
    figure: Figure, draw: Callable[[Any], object], values: Iterable[Any], label: str, alt: str
) -> Flipbook:
    """Call `draw` with each value, and show the states of `figure` on a slider named `label`.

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
        image = io.BytesIO()
        figure.savefig(image, format="webp")
        figure.set_layout_engine("none")  # keeps the axes still from one frame to the next
        frames.append(f"data:image/webp;base64,{base64.b64encode(image.getvalue()).decode()}")
    start, text = len(frames) // 2, {"alt": html.escape(alt), "label": html.escape(label)}
    return Flipbook(
        _PAGE.format(
            frames=json.dumps(frames),
            first=frames[start],
            start=start,
            last=len(frames) - 1,
            **text,
        )
    )
