"""Numba's compiler, with a cache wherever one can be written."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function, which then runs without the interpreter's lock."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # both the installation and the home folder are read-only
            return numba.njit(nogil=True, **options)(function)

    return decorate
