"""The assignments keep their released data and answers, and are handed out and marked safely."""

import nbformat
import numpy as np
import pytest

import anodiff
from assignments import flicker, gel
from tools.course.assignments import NAMES, Assignment, hand_out, mark, read_students
from tools.course.questions import asks

# The digests of the data and of the right answers, as release 0.3.0 gives them.
RELEASED = {
    "bead": [28.9867726, -0.867935032],
    "camera": [18.2387952, -0.30470641],
    "cells": [-8.65064426, 0.117388937],
    "contest": [358.194168, -1.62219546],
    "impostors": [5.28428871, 1.54182871],
    "memory": [-598.464, -26.6119902],
    "models": [-1486.32581, -102.206416],
    "mystery": [69.9321369, 289.292095],
    "posterior": [-12.5893131, -77.913701],
    "scores": [86.9413562, 1.96764157],
    "flicker": [55.4416153, -1.88434147],
    "gel": [171.124225, 3.51766701],
    "lineup": [426.697379, -1473.63572],
    "search": [-510.042834, 197.55758],
    "waits": [-91106235.7, 22.2392726],
}

# In µm²/s, for a bead of radius 0.5 µm at 293 K and a viscosity of 1 mPa s.
DIFFUSIVITY_IN_WATER = 0.429


def as_number(value):
    return sum(value.encode()) if isinstance(value, str) else value


def digest(values):
    """Return one number that changes if any value changes, or if their order does."""
    pieces = []
    for value in values:
        piece = np.ravel(value)
        if piece.dtype.kind not in "biuf":
            piece = [as_number(element) for element in piece]
        pieces.append(piece)
    # The arrival times of `search` include infinities, which would make the sum NaN.
    numbers = np.nan_to_num(np.concatenate(pieces), posinf=-1)
    return float(numbers @ np.cos(np.arange(numbers.size)))


def mean_mark(assignment, solved_data, marked_data):
    """Solve the questions for one student's data, and mark the answers against `marked_data`."""
    marks = []
    for question in assignment.questions:
        answer = question.solve(solved_data)
        try:
            marks.append(question.mark(answer, marked_data))
        except AssertionError:
            marks.append(0)
    return np.mean(marks)


@pytest.mark.parametrize("name", NAMES)
def test_only_a_students_own_answers_earn_the_marks(name):
    assignment = Assignment(name)
    own = assignment.draw(secret="s", student="a")
    classmate = assignment.draw(secret="s", student="b")
    other_class = assignment.draw(secret="t", student="a")
    drawn_again = assignment.draw(secret="s", student="a")
    assert all(np.array_equal(own[key], drawn_again[key]) for key in own)

    assert mean_mark(assignment, own, own) == 1
    copied_marks = [mean_mark(assignment, other, own) for other in (classmate, other_class)]
    assert np.mean(copied_marks) < 0.4

    nbformat.validate(assignment.notebook(own, "a"))
    # An answer must not overwrite a variable that the notebook defines.
    answer_names = {question.name for question in assignment.questions}
    assert answer_names.isdisjoint({*own, "data", "np"})


def test_the_bead_solution_recovers_the_drift_and_the_viscosity_of_water():
    step_size = np.sqrt(2 * DIFFUSIVITY_IN_WATER * 0.02)
    increments = np.random.default_rng(0).normal([0.02, -0.04], step_size, (900, 201, 2))
    tracks = increments.cumsum(axis=1)
    answers = {question.name: question(tracks) for question in Assignment("bead").questions}
    assert answers["velocity"] == pytest.approx([1, -2], abs=0.06)
    assert answers["viscosity"] == pytest.approx(1, abs=0.01)


def test_the_gel_solution_recovers_the_moduli_of_water():
    step_size = np.sqrt(2 * DIFFUSIVITY_IN_WATER * 0.05)
    increments = np.random.default_rng(0).normal(0, step_size, (200, 801, 2))
    storage, loss = gel.moduli(increments.cumsum(axis=1))
    assert loss == pytest.approx(5 * 1e-3, rel=0.02)  # the angular frequency times the viscosity
    assert abs(storage) < 0.03 * loss


def test_the_flicker_solution_recovers_the_density_and_the_diffusivity():
    counts = flicker._simulate_counts(n_molecules=320, diffusivity=2, rng=np.random.default_rng(0))
    assert flicker.density(counts) == pytest.approx(320 / 8**2, rel=0.1)
    assert flicker.diffusivity(counts) == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("name", RELEASED)
def test_released_assignments_keep_their_data_and_their_answers(name):
    assignment = Assignment(name)
    data = assignment.draw("s", "a")
    answers = [question.solve(data) for question in assignment.questions]
    assert [digest(data.values()), digest(answers)] == pytest.approx(RELEASED[name], rel=1e-6)


def test_share_is_accepted_as_another_name_for_fraction():
    question = asks(share=0.1)(lambda: 10)
    assert question.mark(10.9, {}) == 1
    with pytest.raises(AssertionError):
        question.mark(11.1, {})


def test_the_project_uses_the_seeds_that_teachers_already_have():
    table = Assignment("mystery").draw("your secret", "s01")["table"]
    assert np.array_equal(table, anodiff.mystery_tracks("your secret s01"))


def hand_in(folder, student, name, *cells):
    """Add these code cells to a student's notebook, and put it among those handed in."""
    notebook = nbformat.read(folder / "handed-out" / student / f"{name}.ipynb", 4)
    notebook.cells += [nbformat.v4.new_code_cell(cell) for cell in cells]
    (folder / "handed-in" / student).mkdir(parents=True)
    nbformat.write(notebook, folder / "handed-in" / student / f"{name}.ipynb")


def test_marking_survives_broken_and_endless_notebooks(tmp_path):
    students = ["Zoë O'Neil", "stubborn", "dies", "garbled", "absent"]
    (tmp_path / "students.txt").write_text("\n".join(students), encoding="utf-8")
    assignment = Assignment("cells")
    hand_out(tmp_path, assignment)

    correct = "difference = treated.mean() - control.mean()"
    endless = "import time\nwhile True:\n    try: time.sleep(9)\n    except BaseException: pass"
    broken_cells = ["1 / 0", "def", "while True: print('again')", "input()", "errors = {(1, 2): 3}"]
    hand_in(tmp_path, students[0], "cells", *broken_cells, correct, "interval = [0, 9]")
    hand_in(tmp_path, "stubborn", "cells", correct, endless)
    hand_in(tmp_path, "dies", "cells", correct, "import os; os._exit(1)")
    hand_in(tmp_path, "garbled", "cells")
    (tmp_path / "handed-in/garbled/cells.ipynb").write_text("{not a notebook")

    table = mark(tmp_path, assignment, seconds=1.5)
    assert table.student.tolist() == students
    assert table.mark.tolist() == [0.25, 0.25, 0.25, 0, 0]
    for words in ["ZeroDivisionError", "SyntaxError", "TookTooLong", "interval: 2 of 2 values"]:
        assert words in table.notes[0]
    reasons = ["before its end", "before its end", "could not be read", "not handed in"]
    for reason, note in zip(reasons, table.notes[1:], strict=True):
        assert reason in note


def test_the_project_is_marked_from_a_table_and_hands_out_no_secret(tmp_path):
    (tmp_path / "students.txt").write_text("student 7")
    (tmp_path / "secret.txt").write_text("spring,\n")
    hand_out(tmp_path, Assignment("mystery"))
    with np.load(tmp_path / "handed-out/student 7/mystery.npz") as data:
        assert list(data) == ["table"]
    guess = "answers = pd.DataFrame({'track': range(30), 'model': 'fbm', 'alpha': 0.7})"
    hand_in(tmp_path, "student 7", "mystery", "import pandas as pd", guess)
    assert mark(tmp_path, Assignment("mystery")).mark[0] == pytest.approx(14 / 60)


def test_a_lost_secret_is_not_replaced(tmp_path):
    (tmp_path / "students.txt").write_text("a")
    hand_out(tmp_path, Assignment("cells"))
    (tmp_path / "secret.txt").unlink()
    with pytest.raises(FileNotFoundError, match="secret"):
        hand_out(tmp_path, Assignment("cells"))


@pytest.mark.parametrize("names", ["", "Ann\nann", "../up", "=1+1"])
def test_empty_repeated_and_unsafe_names_are_refused(tmp_path, names):
    (tmp_path / "students.txt").write_text(names)
    with pytest.raises(ValueError):
        read_students(tmp_path)
