"""Compile functions with Numba, and cache the machine code if there is anywhere to write it."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Return a decorator that compiles a function with `numba.njit`, given these extra options.

    The compiled function releases the global interpreter lock, so threads can run it in parallel.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:
            # Numba found no place for its cache, because both the installation and the home
            # folder are read-only. The function is then compiled again in each process.
            return numba.njit(nogil=True, **options)(function)

    return decorate
