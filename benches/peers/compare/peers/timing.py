"""The best time of several repeats."""

import signal
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# No repeat starts once this much has been spent. Warming up is a small part of so long a time.
BUDGET_SECONDS = 6


def best_of(
    repeats: int,
    work: Callable[[], T],
    limit_seconds: float = 0,
    inspect: Callable[[T], None] = lambda _: None,
) -> tuple[float, T]:
    """Returns the best time and the last result. `inspect` sees each result, outside the time.

    If the first run outlasts `limit_seconds`, SIGALRM ends the process, even inside native code.
    """
    times: list[float] = []
    signal.setitimer(signal.ITIMER_REAL, limit_seconds)
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
        inspect(result)
        if len(times) == repeats or sum(times) > BUDGET_SECONDS:
            return min(times), result
        # Freed here, so that it adds to neither the next time nor the peak memory.
        del result
