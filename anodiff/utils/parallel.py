"""Spread work through joblib, with a progress bar where someone is watching."""

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

Result = TypeVar("Result")


def run_jobs(
    function: Callable[..., Result], jobs: Sequence[tuple[Any, ...]], label: str
) -> list[Result]:
    """Call `function` with each tuple of arguments, wherever `joblib.parallel_config` says."""
    if len(jobs) < 2:
        return [function(*job) for job in jobs]
    results = Parallel(return_as="generator")(delayed(function)(*job) for job in jobs)
    watched = "ipykernel" in sys.modules or sys.stderr.isatty()
    if watched and os.environ.get("ANODIFF_PROGRESS") != "0":
        from tqdm.auto import tqdm

        results = tqdm(results, desc=label, total=len(jobs), delay=1, leave=False)
    return list(results)
