"""The comments with which a chapter's author titles a slide and writes its points.

A comment is either a title alone, or a title followed by points, each on one line::

    <!-- slide: The variance grows with time -->

    <!-- slide: The chain rule gives the gradient
    - $L$ is the loss, and $w$ is the weight.
    - Each parameter moves against its own derivative.
    -->

A comment starts a *passage*, which runs to the next slide comment or heading.
"""

import re
from typing import NamedTuple

# This matches a whole comment, and the blank lines after it.
SLIDE_COMMENT = re.compile(r"^<!-- slide:(?P<body>(?s:.*?))-->\n*", re.MULTILINE)

# A passage with this title is left out of the slides.
NO_SLIDE = "none"


class SlideComment(NamedTuple):
    """The title of a slide, as text, and its points, as Markdown."""

    title: str
    points: list[str]


def parse_slide_comment(body: str) -> SlideComment:
    """Parse the text between ``<!-- slide:`` and ``-->``."""
    first_line, *other_lines = body.rstrip().split("\n")
    title = first_line.strip()
    if not title:
        raise ValueError(f"the slide comment {body!r} needs a title on its first line")

    points = []
    for line in other_lines:
        if not line.startswith("- "):
            raise ValueError(
                f"in the slide comment {title!r}, every line after the title must be a point "
                f"that starts with '- ', but one line is {line!r}"
            )
        points.append(line.removeprefix("- ").strip())
    return SlideComment(title, points)
