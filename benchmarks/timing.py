"""The one stopwatch, for both environments."""

from collections.abc import Callable
from timeit import Timer


def seconds(call: Callable[[], object]) -> float:
    """Return the best of three timings of at least 0.2 s each, after one call to warm up."""
    call()
    timer = Timer(call)
    number, first = timer.autorange()
    return min(first, *timer.repeat(2, number)) / number
