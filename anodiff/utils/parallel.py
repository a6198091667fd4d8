"""Run independent jobs through joblib, with a progress bar in interactive use."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")

# The progress bar appears only after this many seconds, so that quick calls show none.
_PROGRESS_DELAY = 1


def run_jobs(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], label: str
) -> list[Result]:
    """Call ``function(*job)`` for each job, and return the results in the same order.

    The jobs run one after another, unless the caller has chosen several cores or a cluster with
    `joblib.parallel_config`. `label` is the title of the progress bar.
    """
    if len(jobs) < 2:
        return [function(*job) for job in jobs]

    calls = (delayed(function)(*job) for job in jobs)
    results = Parallel(return_as="generator")(calls)
    if _should_show_progress():
        from tqdm.auto import tqdm

        results = tqdm(results, desc=label, total=len(jobs), delay=_PROGRESS_DELAY, leave=False)
    return list(results)


def _should_show_progress() -> bool:
    """Return True in a notebook or a terminal, unless ``ANODIFF_PROGRESS`` is set to 0."""
    if os.environ.get("ANODIFF_PROGRESS") == "0":
        return False
    in_notebook = "ipykernel" in sys.modules
    return in_notebook or sys.stderr.isatty()
