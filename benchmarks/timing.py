"""The timer that both anodiff and its peers are measured with. It needs only Python itself."""

from collections.abc import Callable
from time import process_time
from timeit import Timer


def cpu_seconds(call: Callable[[], object]) -> float:
    """Return the CPU time of one call, as the best of three timings.

    An untimed call comes first, to fill any caches. Each timing repeats the call for about 0.2 s
    or longer.
    """
    call()
    timer = Timer(call, timer=process_time)
    n_calls, first_timing = timer.autorange()
    other_timings = timer.repeat(repeat=2, number=n_calls)
    return min(first_timing, *other_timings) / n_calls
