"""Quick questions, exercises and solutions, as the site shows them."""

from html import escape
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx_exercise.nodes import exercise_enumerable_node, solution_node

from tools.contents import chapters
from tools.exercises import split_difficulty, with_trials
from tools.questions import Answer, parse_question


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")


class QuestionDirective(SphinxDirective):
    """The ``question`` directive. Each answer is a button, which shows the answer's reason."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        try:
            question, answers = parse_question("\n".join(self.content))
        except ValueError as error:
            raise self.error(str(error)) from error

        number = self.env.new_serialno("question") + 1
        box = nodes.container(classes=["question"])
        box += self.parse_text_to_nodes(f"**Quick question {number}.** {question}")
        for answer in answers:
            box += self._button_and_reason(answer)
        return [box]

    def _button_and_reason(self, answer: Answer) -> list[nodes.Node]:
        kind = "right" if answer.is_right else "wrong"
        letter = f'<span class="letter">{answer.letter}</span>'
        text, _messages = self.parse_inline(answer.text)
        reason = self.parse_text_to_nodes(f"**{answer.verdict}** {answer.reason}")
        return [
            _html(f'<button type="button" class="answer {kind}" aria-expanded="false">{letter}'),
            nodes.inline("", "", *text, classes=["answer-text"]),
            _html("</button>"),
            _html(f'<div class="reason {kind}" aria-live="polite">{letter}'),
            nodes.container("", *reason),
            _html("</div>"),
        ]


def _add_trials(_app: Sphinx, _page: str, source: list[str]) -> None:
    """Insert the hidden cells that try each exercise's check, before the page is executed."""
    source[0] = with_trials(source[0])


def _lay_out_exercises(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Number a page's exercises as the notebooks do, and fold their solutions."""
    chapter_number = chapters().get(Path(app.env.doc2path(page)), "0")
    exercises = list(tree.findall(exercise_enumerable_node))
    for position, exercise in enumerate(exercises, start=1):
        title = _exercise_title(exercise, f"{chapter_number}.{position}")
        box = nodes.admonition("", title, *_body(exercise))
        exercise.replace_self(box)
        # The replacement has copied the classes of sphinx-exercise, whose styles are not wanted.
        box["classes"] = ["exercise"]

    for solution in list(tree.findall(solution_node)):
        _fold_solution(solution)


def _exercise_title(exercise: Any, number: str) -> nodes.title:
    """Return a title that has the exercise's number, its name and a badge for its difficulty."""
    # sphinx-exercise has put the author's title between the two text nodes " (" and ")".
    name = exercise[0].children[1:-1]
    difficulty = ""
    if name and isinstance(name[-1], nodes.Text):
        last_text = str(name[-1])
        ending, difficulty = split_difficulty(last_text)
        # A space at the start separates this text from a formula or some code before it.
        space = " " if last_text.startswith(" ") else ""
        name[-1] = nodes.Text(space + ending)

    title = nodes.title("", f"Exercise {number}: ", *name)
    if difficulty:
        title += _html(f' <span class="difficulty {difficulty}">{difficulty}</span>')
    return title


def _fold_solution(solution: Any) -> None:
    """Put a solution in a ``details`` element, together with the cells that follow it.

    Those cells are the exercise's check, which would otherwise give away the right answers.
    """
    parent = solution.parent
    identifier = escape(solution["ids"][0])
    opening = _html(f'<details class="solution" id="{identifier}"><summary>Solution</summary>')
    folded = [opening, *_body(solution)]

    for sibling in parent[parent.index(solution) + 1 :]:
        if "cell" not in sibling.get("classes", []):
            break
        parent.remove(sibling)
        folded.append(sibling)

    folded.append(_html("</details>"))
    parent.replace(solution, folded)


def _body(box: Any) -> list[nodes.Node]:
    """Return the nodes after a box's title, without the sections that sphinx-exercise adds."""
    body = []
    for child in box.children[1:]:
        if isinstance(child, nodes.section):
            body.extend(child.children)
        else:
            body.append(child)
    return body


def setup(app: Sphinx) -> None:
    """Register the ``question`` directive and this module's handlers with Sphinx."""
    app.add_directive("question", QuestionDirective)
    app.connect("source-read", _add_trials)
    app.connect("doctree-resolved", _lay_out_exercises)
