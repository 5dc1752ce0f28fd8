"""Times work from the client, in milliseconds."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from bench.answers import Rows

Result = TypeVar("Result")

# Repeating a slow query tells little, so after three runs this much time ends the repeats.
PATIENCE_MS = 2000


@dataclass(frozen=True)
class Timing:
    first: float
    warm: float
    answers: list[Rows]  # of the first run and later ones, which may have taken different paths


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    started = time.perf_counter()
    result = work()
    return (time.perf_counter() - started) * 1000, result


def median(query: Callable[[], Rows], repeats: int) -> tuple[float, Rows]:
    times: list[float] = []
    while True:
        elapsed, rows = timed(query)
        times.append(elapsed)
        if len(times) >= repeats or (len(times) >= 3 and sum(times) > PATIENCE_MS):
            return statistics.median(times), rows
