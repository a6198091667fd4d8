"""Hand out and mark an assignment, on data drawn from the teacher's secret and a student's name.

The class's folder holds students.txt, with one name on each line. The command hand-out adds
secret.txt and handed-out/STUDENT/. The command mark reads handed-in/STUDENT/ and writes to marks/.
"""

import argparse
import contextlib
import hashlib
import importlib
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import numpy as np
import pandas as pd
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from tools.contents import ROOT
from tools.course.questions import Data, Question
from tools.notebooks import KERNEL
from tools.publishing import first_cell

# Every module in assignments/ whose name starts with a letter is an assignment.
NAMES = sorted(path.stem for path in ROOT.glob("assignments/[a-z]*.py"))

# The default time limit of a cell is far longer than any assignment's own solution needs.
CELL_SECONDS = 60.0

# A whole notebook is stopped after this many times the limit of a cell, since a student's code
# can catch the interruption of a cell and carry on.
_CELL_LIMITS_PER_NOTEBOOK = 5

# Starting Python and its libraries can be slow on a busy machine, and is not the student's fault.
_STARTUP_SECONDS = 60.0

# The marker looks for the end of the first cell this often, which is soon enough for any limit.
_POLL_SECONDS = 0.05

# A name is also used as a folder's name and as a cell of a spreadsheet. So it may not contain a
# slash, or start with a character such as "=" that a spreadsheet would take for a formula.
_VALID_NAME = re.compile(r"\w[\w .,'\u2019@+-]*")

_RULES = """Your data are yours alone, and are in `{name}.npz`; keep it beside this notebook. Set
each variable that is asked for, adding cells as you need them. Before you hand in `{name}.ipynb`,
restart the kernel and run all cells, as the marker will. Do not round your answers."""


class Assignment:
    """The data and the questions of one module in ``assignments/``."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.notebook_file = f"{name}.ipynb"
        self.data_file = f"{name}.npz"
        self._module = importlib.import_module(f"assignments.{name}")
        members = vars(self._module).values()
        self.questions = [member for member in members if isinstance(member, Question)]

    def draw(self, secret: str, student: str) -> Data:
        """Draw a student's data, including the true values that the student does not get.

        Marking draws the data again, so the way in which the seed is made must never change.
        """
        seed = f"{secret} {student}"
        if hasattr(self._module, "draw_from_seed"):
            return self._module.draw_from_seed(seed)
        digest = hashlib.sha256(f"{seed} {self.name}".encode()).digest()
        rng = np.random.default_rng(list(digest))
        return self._module.draw(rng)

    def save(self, data: Data, folder: Path) -> None:
        """Write the part of the data that the student may see."""
        np.savez_compressed(folder / self.data_file, **_without_truth(data))

    def notebook(self, data: Data, student: str) -> Any:
        """Return the notebook that loads a student's data and asks the questions."""
        title, introduction = str(self._module.__doc__).split("\n\n", maxsplit=1)
        rules = _RULES.format(name=self.name)
        loading = ["import numpy as np", "", f'data = np.load("{self.data_file}")']
        for key in _without_truth(data):
            loading.append(f'{key} = data["{key}"]')

        cells = [
            new_code_cell(first_cell()),
            new_markdown_cell(f"# {title}\n\nFor {student}. {rules}"),
            new_markdown_cell(introduction.strip()),
            new_code_cell("\n".join(loading)),
        ]
        for number, question in enumerate(self.questions, start=1):
            cells.append(new_markdown_cell(f"## Question {number}\n\n{question.text}"))
            cells.append(new_code_cell(f"{question.name} = None  # your answer"))
        return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def _without_truth(data: Data) -> Data:
    return {key: value for key, value in data.items() if not key.startswith("true_")}


def _normalise(name: str) -> str:
    """Give an accented letter one encoding, since macOS may store a folder's name in another."""
    return unicodedata.normalize("NFC", name)


def read_students(folder: Path) -> list[str]:
    """Read the names in a class's students.txt, and check that they can be used."""
    lines = (folder / "students.txt").read_text(encoding="utf-8-sig").splitlines()
    names = [_normalise(line.strip()) for line in lines if line.strip()]
    if not names:
        raise ValueError("students.txt has no names")

    invalid = [name for name in names if not _VALID_NAME.fullmatch(name)]
    if invalid:
        raise ValueError(
            "a name must start with a letter or a digit, and be usable as a folder's name, "
            f"but students.txt has {invalid}"
        )

    # Some file systems ignore case, so names that differ only in case count as repeated.
    lower_case = [name.casefold() for name in names]
    repeated = [name for name in names if lower_case.count(name.casefold()) > 1]
    if repeated:
        raise ValueError(f"students.txt has these names more than once: {repeated}")
    return names


def _read_secret(folder: Path) -> str:
    secret = (folder / "secret.txt").read_text(encoding="utf-8-sig").strip()
    if not secret:
        raise ValueError("secret.txt is empty")
    return secret


def hand_out(folder: Path, assignment: Assignment) -> None:
    """Write each student's notebook and data. For a new class, first write a secret."""
    students = read_students(folder)
    # A lost secret is not replaced, because work that was handed out could then not be marked.
    if not (folder / "secret.txt").exists() and not (folder / "handed-out").exists():
        (folder / "secret.txt").write_text(secrets.token_hex(16), encoding="utf-8")
    secret = _read_secret(folder)

    for student in students:
        data = assignment.draw(secret, student)
        student_folder = folder / "handed-out" / student
        student_folder.mkdir(parents=True, exist_ok=True)
        assignment.save(data, student_folder)
        notebook = assignment.notebook(data, student)
        nbformat.write(notebook, student_folder / assignment.notebook_file)


def mark(folder: Path, assignment: Assignment, seconds: float = CELL_SECONDS) -> pd.DataFrame:
    """Mark a class's work, allowing each cell to run for `seconds`.

    The result has a row for each student, with the mark of each question, their mean as ``mark``,
    and ``notes`` on what was wrong.
    """
    students = read_students(folder)
    secret = _read_secret(folder)
    submissions = _find_submissions(folder, students)

    rows = []
    for student in students:
        submission = submissions.get(student)
        if submission is not None and (submission / assignment.notebook_file).exists():
            data = assignment.draw(secret, student)
            answers, errors = _run_submission(submission, assignment, data, seconds)
            marks, mistakes = _mark_answers(assignment, answers, data)
            notes = errors + mistakes
        else:
            marks = {question.name: 0.0 for question in assignment.questions}
            notes = [f"{assignment.notebook_file} was not handed in"]
        mean = np.mean(list(marks.values()))
        rows.append({"student": student, **marks, "mark": mean, "notes": " | ".join(notes)})
    return pd.DataFrame(rows)


def _find_submissions(folder: Path, students: list[str]) -> dict[str, Path]:
    """Map each student who has handed in some work to the folder that holds it."""
    submissions = {}
    for path in (folder / "handed-in").iterdir():
        # Unzipping can leave folders such as __MACOSX.
        if path.is_dir() and not path.name.startswith((".", "__")):
            submissions[_normalise(path.name)] = path

    unknown = sorted(set(submissions) - set(students))
    if unknown:
        raise ValueError(f"handed-in has folders for {unknown}, who are not in students.txt")
    return submissions


def _mark_answers(
    assignment: Assignment, answers: Data, data: Data
) -> tuple[dict[str, float], list[str]]:
    """Return the mark of each question, and a note for each answer that is missing or wrong."""
    marks = {}
    notes = []
    for question in assignment.questions:
        marks[question.name] = 0.0
        answer = answers.get(question.name)
        if answer is None:
            notes.append(f"{question.name}: no answer")
            continue
        try:
            marks[question.name] = question.mark(answer, data)
        except AssertionError as mistake:
            notes.append(str(mistake))
        except Exception as error:  # An answer can be of any type, and so can cause any error.
            notes.append(f"{question.name}: cannot be marked ({error})")
    return marks, notes


def _run_submission(
    submission: Path, assignment: Assignment, data: Data, seconds: float
) -> tuple[Data, list[str]]:
    """Run a copy of a student's folder, and return the answers and the errors that occurred."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, "work")
        shutil.copytree(submission, copy, symlinks=True, ignore=shutil.ignore_patterns(".*"))
        # The data are written again, in case the student has changed the file.
        (copy / assignment.data_file).unlink(missing_ok=True)
        assignment.save(data, copy)

        answers_path = Path(scratch, "answers.json")
        process = _start_notebook(assignment, copy, answers_path, seconds)
        try:
            _wait_for_notebook(process, answers_path, seconds)
        finally:
            # The whole group is killed, because the notebook may have started other processes.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

        if not answers_path.exists():
            return {}, ["the notebook could not be read, or no cell of it ended"]
        state = json.loads(answers_path.read_text(encoding="utf-8"))

    errors = state["errors"]
    if not state["finished"]:
        errors.append("the notebook died or was stopped before its end")
    return state["answers"], errors


def _start_notebook(
    assignment: Assignment, folder: Path, answers_path: Path, seconds: float
) -> subprocess.Popen:
    """Start ``run_notebook.py`` on the notebook in `folder`, in a process group of its own."""
    script = Path(__file__).with_name("run_notebook.py")
    variables = [question.name for question in assignment.questions]
    arguments = [assignment.notebook_file, str(answers_path), str(seconds), *variables]
    return subprocess.Popen(
        # The option -P keeps the script's own folder off the path of imports.
        [sys.executable, "-P", script, *arguments],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg", "IPYTHONDIR": str(answers_path.parent)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _wait_for_notebook(process: subprocess.Popen, answers_path: Path, seconds: float) -> None:
    """Wait until the notebook ends, or until its time limit, which starts after its first cell."""
    deadline = time.monotonic() + _STARTUP_SECONDS + seconds
    while process.poll() is None and not answers_path.exists() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_CELL_LIMITS_PER_NOTEBOOK * seconds)


def _write_marks(folder: Path, assignment: Assignment, seconds: float) -> None:
    """Mark a class's work, save the table, and print the marks."""
    table = mark(folder, assignment, seconds)
    path = folder / "marks" / f"{assignment.name}.csv"
    path.parent.mkdir(exist_ok=True)
    # Excel needs the byte order mark of "utf-8-sig" to read accented names.
    table.to_csv(path, index=False, float_format="%.3g", encoding="utf-8-sig")
    print(table.drop(columns="notes").round(2).to_string(index=False))
    print(f"The marks, with notes on what was wrong, are in {path}")


def main() -> None:
    """Run the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["hand-out", "mark"])
    parser.add_argument("folder", type=Path, help="the class's folder")
    parser.add_argument("assignment", choices=NAMES)
    parser.add_argument(
        "--seconds", type=float, default=CELL_SECONDS, help="the time limit of each cell"
    )
    options = parser.parse_args()
    if not options.seconds > 0:
        parser.error("--seconds must be above 0")

    folder = options.folder.expanduser()
    assignment = Assignment(options.assignment)
    try:
        if options.action == "hand-out":
            hand_out(folder, assignment)
            print(f"Give each student their folder in {folder / 'handed-out'}")
        else:
            _write_marks(folder, assignment, options.seconds)
    except (OSError, ValueError) as error:
        sys.exit(f"Cannot {options.action.replace('-', ' ')}: {error}")


if __name__ == "__main__":
    main()
