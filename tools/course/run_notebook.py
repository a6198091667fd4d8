"""Run a student's notebook: ``python run_notebook.py NOTEBOOK ANSWERS SECONDS VARIABLE...``.

The marker starts this script as a separate process, because a notebook may hang or crash. For the
same reason, the values of the variables are saved to the JSON file ANSWERS after every cell. A cell
that runs for longer than SECONDS is interrupted, so that the next cell can run.
"""

import contextlib
import json
import resource
import signal
import sys
from pathlib import Path
from typing import Any

import nbformat
import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# With this limit, a list that grows without end cannot exhaust the teacher's memory.
MAX_MEMORY_BYTES = 4 * 2**30


class TookTooLong(BaseException):
    """Raised in a cell that exceeds its time limit.

    It is not an Exception, because a student's ``except Exception`` would then catch it.
    """


class _SilentShell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        """Accept ``%matplotlib inline``, although there is no screen."""

    def showtraceback(self, *_args: Any, **_kwargs: Any) -> None:
        """Do not format tracebacks, since the output of this process is discarded."""


def _interrupt(*_args: Any) -> None:
    raise TookTooLong


def _to_json_types(value: Any) -> Any:
    """Convert a value that the json module cannot write, or else describe its type."""
    if isinstance(value, pd.DataFrame):
        # The index may hold the numbers of the tracks, unless a column already holds them.
        table = value.reset_index(drop="track" in value)
        return json.loads(table.to_json(orient="records"))
    if isinstance(value, pd.Series | pd.Index | np.ndarray | np.generic):
        return value.tolist()
    return f"a {type(value).__name__}"


def _run_cell(shell: InteractiveShell, code: str, seconds: float) -> BaseException | None:
    """Run one cell under a time limit, and return the error that it raised, if any."""
    signal.setitimer(signal.ITIMER_REAL, seconds)
    result = shell.run_cell(code)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return result.error_before_exec or result.error_in_exec


def _save(state: dict[str, Any], path: Path) -> None:
    """Replace the file in one step, so that it is complete whenever this process is killed."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(state), encoding="utf-8")
    draft.replace(path)


def run(notebook: Path, answers_path: Path, seconds: float, variables: list[str]) -> None:
    """Run every code cell, and save the `variables` and the errors after each one."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    signal.signal(signal.SIGALRM, _interrupt)
    shell = _SilentShell.instance(config=Config(HistoryManager={"enabled": False}))
    all_cells = nbformat.read(notebook, as_version=4).cells
    code_cells = [cell.source for cell in all_cells if cell.cell_type == "code"]

    answers: dict[str, Any] = {}
    errors = []
    for number, code in enumerate(code_cells, start=1):
        error = _run_cell(shell, code, seconds)
        if error:
            errors.append(f"code cell {number}: {type(error).__name__}")
        for name in variables:
            # An answer that cannot be written as JSON must not spoil the other answers.
            with contextlib.suppress(TypeError, ValueError, RecursionError):
                text = json.dumps(shell.user_ns.get(name), default=_to_json_types)
                answers[name] = json.loads(text)
        is_last_cell = number == len(code_cells)
        _save({"answers": answers, "errors": errors, "finished": is_last_cell}, answers_path)


if __name__ == "__main__":
    run(
        notebook=Path(sys.argv[1]),
        answers_path=Path(sys.argv[2]),
        seconds=float(sys.argv[3]),
        variables=sys.argv[4:],
    )
