"""Convert the chapters to Jupyter notebooks: ``python -m tools.notebooks FOLDER``.

A chapter is written in MyST Markdown, whose roles and directives JupyterLab and Colab would show
as they are typed. The notebooks hold only standard Markdown and code, and need only the package.
A teacher's notebook has the solutions. A student's notebook has an empty cell for each exercise.
"""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import jupytext
import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools import references
from tools.contents import EQUATION_LABEL, chapters, equation_numbers, file_stem, title_of
from tools.exercises import stub
from tools.publishing import first_cell
from tools.questions import parse_question
from tools.slide_comments import SLIDE_COMMENT

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}

# The site hides the code of a cell with any of these tags, so the notebook folds it.
_FOLDING_TAGS = {"hide-input", "hide-cell", "remove-input"}

# A marker starts or ends an exercise or a solution. Lines that start with a colon are options.
_MARKER = re.compile(
    r"^```\{(?P<name>(?:exercise|solution)-(?:start|end))\} *(?P<title>.*)\n(?::.*\n)*```$",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(
    r"^(?P<fence>:{3,})\{(?P<name>\w+)\} *(?P<title>.*)\n(?::\w.*\n)*"
    r"(?P<body>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)
_ROLE = re.compile(r"\{(?P<name>cite:[tp]|doc|eq|term)\}`(?P<content>[^`]+)`")
_LINK_TARGET = re.compile(r"^\([\w-]+\)=\n", re.MULTILINE)


@cache
def read_chapter(chapter: Path) -> Any:
    """Read a chapter's source as a notebook, with its MyST markup and its hidden cells."""
    return jupytext.read(chapter)


def to_notebook(chapter: Path, *, solutions: bool) -> Any:
    """Return a chapter as a notebook for a reader, with or without its solutions."""
    builder = _NotebookBuilder(chapter, solutions=solutions)
    for cell in read_chapter(chapter).cells:
        if "remove-cell" in cell.metadata.get("tags", []):
            continue
        if cell.cell_type == "code":
            builder.add_code_cell(cell)
        else:
            builder.add_markdown_cell(cell)
    builder.add_references()

    # Fixed identifiers make the file the same from one build to the next.
    for index, cell in enumerate(builder.cells):
        cell.id = f"cell-{index}"
    return new_notebook(cells=builder.cells, metadata={"kernelspec": KERNEL})


class _NotebookBuilder:
    """Collect a notebook's cells, while keeping track of the exercises and the works cited."""

    def __init__(self, chapter: Path, *, solutions: bool) -> None:
        self.chapter = chapter
        self.solutions = solutions
        self.cells = [new_code_cell(first_cell())]
        self.cited: set[str] = set()
        self.n_exercises = 0
        self.in_solution = False

    @property
    def is_withholding(self) -> bool:
        """Whether the current cell is part of a solution that this reader does not get."""
        return self.in_solution and not self.solutions

    def add_code_cell(self, cell: Any) -> None:
        """Add a code cell, followed by the caption of its figure if it has one."""
        tags = cell.metadata.get("tags", [])
        if self.is_withholding:
            if "answer" in tags:
                # The last cell is the empty one that was added at the start of the solution.
                self.cells[-1].source = stub(cell.source)
            return

        code = new_code_cell(cell.source, metadata={"tags": tags})
        if _FOLDING_TAGS.intersection(tags):
            code.metadata["jupyter"] = {"source_hidden": True}  # JupyterLab reads this key.
            code.metadata["cellView"] = "form"  # Colab reads this key.
        self.cells.append(code)

        figure = cell.metadata.get("mystnb", {}).get("figure", {})
        if figure.get("caption"):
            caption = to_markdown(figure["caption"], self.chapter.parent, self.cited)
            self.cells.append(new_markdown_cell(f"**Figure.** {caption}"))

    def add_markdown_cell(self, cell: Any) -> None:
        """Add a cell of text, split wherever an exercise or a solution starts or ends."""
        position = 0
        for marker in _MARKER.finditer(cell.source):
            self._add_text(cell.source[position : marker.start()])
            self._follow_marker(marker["name"], marker["title"])
            position = marker.end()
        self._add_text(cell.source[position:])

    def add_references(self) -> None:
        """Add a bibliography of the works that the notebook has cited."""
        if not self.cited:
            return
        works = [references.entries()[key] for key in sorted(self.cited)]
        paragraphs = ["## References"]
        for work in references.sort_by_label(works):
            paragraphs.append(references.full_reference(work))
        self.cells.append(new_markdown_cell("\n\n".join(paragraphs)))

    def _add_text(self, text: str) -> None:
        if self.is_withholding:
            return
        markdown = to_markdown(text, self.chapter.parent, self.cited).strip()
        if markdown:
            self.cells.append(new_markdown_cell(markdown))

    def _follow_marker(self, name: str, title: str) -> None:
        if name == "exercise-start":
            self.n_exercises += 1
            number = f"{chapters()[self.chapter]}.{self.n_exercises}"
            self.cells.append(new_markdown_cell(f"### Exercise {number}: {title}"))
        elif name == "solution-start":
            self.in_solution = True
            if self.solutions:
                self.cells.append(new_markdown_cell("#### Solution"))
            else:
                self.cells.append(new_code_cell("# Your answer"))
        elif name == "solution-end":
            self.in_solution = False


def to_markdown(text: str, folder: Path, cited: set[str]) -> str:
    """Rewrite MyST's roles and directives as standard Markdown, and drop the slide comments.

    Links to other pages are relative to `folder`. The keys of the works that the text cites are
    added to `cited`. A role whose target does not exist is left as it is, so that the tests can
    report it.
    """
    text = _LINK_TARGET.sub("", text)
    text = SLIDE_COMMENT.sub("", text)
    text = EQUATION_LABEL.sub(_tag_equation, text)
    text = _ROLE.sub(lambda role: _convert_role(role, folder, cited), text)
    return _DIRECTIVE.sub(_convert_directive, text)


def _tag_equation(ending: re.Match[str]) -> str:
    """Replace an equation's label by the number that the equation has on the site."""
    number = equation_numbers()[ending[1]]
    return rf" \tag{{{number}}}$$"


def _convert_role(role: re.Match[str], folder: Path, cited: set[str]) -> str:
    """Return the words that the site shows for a role."""
    name = role["name"]
    content = " ".join(role["content"].split())
    unchanged = role[0]

    if name.startswith("cite"):
        keys = re.split(r", *", content)
        if any(key not in references.entries() for key in keys):
            return unchanged
        cited.update(keys)
        return _citation(keys, in_brackets=name == "cite:p")

    if name == "eq":
        if content not in equation_numbers():
            return unchanged
        return f"({equation_numbers()[content]})"

    # A link may have words of its own, as in "these words <target>".
    explicit_link = re.fullmatch(r"(?P<words>.*?) *<.*>", content)
    if explicit_link:
        return explicit_link["words"]
    if name == "term":
        return content

    page = folder / f"{content}.md"
    if not page.exists():
        return unchanged
    return f"*{title_of(page)}*"


def _citation(keys: list[str], *, in_brackets: bool) -> str:
    """Cite some works as "(One, 1990; Other, 2000)" or as "One (1990), Other (2000)"."""
    works = [references.entries()[key] for key in keys]
    if in_brackets:
        labels = "; ".join(references.label(work) for work in works)
        return f"({labels})"
    return ", ".join(f"{references.authors(work)} ({work.fields['year']})" for work in works)


def _convert_directive(directive: re.Match[str]) -> str:
    """Rewrite a dropdown or a quick question, and any directive inside it."""
    body = _DIRECTIVE.sub(_convert_directive, directive["body"]).strip()
    if directive["name"] == "dropdown":
        return _folded(directive["title"], body)
    if directive["name"] == "question":
        return _convert_question(body)
    return directive[0]


def _convert_question(body: str) -> str:
    """Show a quick question and its answers, and fold the reasons below them."""
    question, answers = parse_question(body)
    paragraphs = [f"**Quick question.** {question}"]
    reasons = []
    for answer in answers:
        paragraphs.append(f"**{answer.letter}.** {answer.text}")
        reasons.append(f"**{answer.letter}.** {answer.verdict} {answer.reason}")
    paragraphs.append(_folded("Answer", "\n\n".join(reasons)))
    return "\n\n".join(paragraphs)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def write_notebooks(folder: Path) -> None:
    """Write each chapter's two notebooks, to the subfolders ``student`` and ``teacher``."""
    for reader in ("student", "teacher"):
        (folder / reader).mkdir(parents=True, exist_ok=True)
        for chapter in chapters():
            notebook = to_notebook(chapter, solutions=reader == "teacher")
            nbformat.write(notebook, folder / reader / f"{file_stem(chapter)}.ipynb")


if __name__ == "__main__":
    write_notebooks(Path(sys.argv[1]))
