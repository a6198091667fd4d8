"""The notebooks that are made from the chapters, and what each chapter's source must hold."""

import re
import symtable
from itertools import pairwise

import nbformat
import pytest

from tools import notebooks, references
from tools.contents import ROOT, chapters, parts
from tools.exercises import asked_function, split_difficulty, stub, with_trials
from tools.notebooks import read_chapter, to_notebook
from tools.site import fingerprint

every_chapter = pytest.mark.parametrize("chapter", chapters(), ids=lambda path: path.stem)


def sources(notebook, cell_type, tag=None):
    """List the sources of a notebook's cells of one type, or only of those with some tag."""
    cells = [cell for cell in notebook.cells if cell.cell_type == cell_type]
    return [cell.source for cell in cells if tag is None or tag in cell.metadata.get("tags", [])]


@every_chapter
def test_notebooks_have_no_myst_markup_and_need_only_the_package(chapter):
    notebook = to_notebook(chapter, solutions=True)
    nbformat.validate(notebook)
    markdown = "\n".join(sources(notebook, "markdown"))
    assert not re.search(r"```\{|:::|\{[a-z:]+\}`|<!-- slide|^-->", markdown, flags=re.MULTILINE)
    assert "myst_nb" not in "\n".join(sources(notebook, "code"))


@every_chapter
def test_students_get_the_exercises_and_checks_but_no_solutions(chapter):
    teacher = to_notebook(chapter, solutions=True)
    student = to_notebook(chapter, solutions=False)
    student_text = "\n".join(cell.source for cell in student.cells)

    n_solutions = sources(teacher, "markdown").count("#### Solution")
    assert n_solutions >= 5
    assert student_text.count("### Exercise") == n_solutions
    assert sources(student, "code", "check") == sources(teacher, "code", "check")
    for answer in sources(teacher, "code", "answer"):
        assert stub(answer) in student_text
        assert answer not in student_text
    for cell, next_cell in pairwise(teacher.cells):
        if cell.source == "#### Solution":
            assert next_cell.source not in student_text


@every_chapter
def test_a_chapter_has_its_questions_hints_and_checks(chapter):
    text = chapter.read_text("utf-8")
    assert text.count(":::{question}") >= 2
    for title, body in re.findall(r"\{exercise-start\}(.*)((?s:.*?))\{exercise-end\}", text):
        _name, difficulty = split_difficulty(title)
        assert difficulty, title
        assert "{dropdown} Hint" in body, title

    source = read_chapter(chapter)
    names = [asked_function(answer).name for answer in sources(source, "code", "answer")]
    wrong_names = [asked_function(cell).name for cell in sources(source, "code", "wrong-answer")]
    assert wrong_names == [f"wrong_{name}" for name in names]

    n_checks = len(sources(source, "code", "check"))
    assert n_checks >= 2
    assert with_trials(text).count("try_check") == n_checks


def test_a_notebook_says_how_to_start_folds_drawing_code_and_numbers_as_the_site_does():
    chapter = ROOT / "book/fbm.md"
    notebook = to_notebook(chapter, solutions=False)
    assert "pip install" in notebook.cells[0].source

    folded = [cell.source for cell in notebook.cells if "jupyter" in cell.metadata]
    assert folded
    assert folded == sources(notebook, "code", "hide-input")

    pages = [page for part in parts().values() for page in part]
    assert f"### Exercise {pages.index(chapter)}.2: " in "".join(sources(notebook, "markdown"))


@pytest.mark.parametrize("name", ["anodiff/networks/a.onnx", "data/a.csv", "requirements.txt"])
def test_the_cache_notices_a_change_in_the_package_or_the_data(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("1")
    before = fingerprint(tmp_path)
    (tmp_path / "README.md").write_text("2")
    assert fingerprint(tmp_path) == before
    (tmp_path / name).write_text("2")
    assert fingerprint(tmp_path) != before


@pytest.mark.parametrize(
    "comment", ["<!-- slide: A law -->", "<!-- slide: A law\n- $a$ is one.\n- $b > 0$.\n-->"]
)
def test_a_notebook_numbers_its_equations_and_has_no_slide_comments(monkeypatch, comment):
    monkeypatch.setattr(notebooks, "equation_numbers", lambda: {"fbm-law": "5.2"})
    text = "$$a =\nb.$$ (fbm-law)\n\nBy {eq}`fbm-law`, not {eq}`lost`."
    source = f"{comment}\n\n{text}\n\n{comment}\n\nThe end."
    expected = "$$a =\nb. \\tag{5.2}$$\n\nBy (5.2), not {eq}`lost`.\n\nThe end."
    assert notebooks.to_markdown(source, ROOT, set()) == expected


def test_every_reference_can_be_printed():
    for entry in references.entries().values():
        assert entry.fields["year"] in references.full_reference(entry)


@every_chapter
def test_code_that_the_reader_sees_uses_no_name_from_a_folded_cell(chapter):
    shown = set()
    folded = set()
    for cell in read_chapter(chapter).cells:
        if cell.cell_type != "code":
            continue
        assigned, used = global_names_in(cell.source)
        if {"hide-input", "hide-cell", "remove-cell"} & set(cell.metadata.get("tags", [])):
            folded |= assigned
        else:
            shown |= assigned
            only_folded = folded - shown
            assert not used & only_folded, cell.source


def global_names_in(code):
    """Return the global names that some code assigns, and the global names that it reads."""
    module = symtable.symtable(code, "cell", "exec")
    assigned = set()
    for symbol in module.get_symbols():
        if symbol.is_assigned() or symbol.is_imported():
            assigned.add(symbol.get_name())

    used = set()
    scopes = [module]
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global() and symbol.is_referenced():
                used.add(symbol.get_name())
    return assigned, used
