"""The one way in which the benchmarks' Python is timed. It runs in the contenders' own environments too."""

import timeit
from collections.abc import Callable


def seconds_of(call: Callable[[], object]) -> float:
    return timeit.timeit(call, number=1)


def shortest(call: Callable[[], object], budget: float = 0.25) -> float:
    """The best of as many calls as fit in the budget. They are at least three, unless one alone takes seconds."""
    first = seconds_of(call)
    further = 0 if first > 3 else max(2, min(round(budget / first), 20_000))
    return min([first, *timeit.repeat(call, number=1, repeat=further)])
