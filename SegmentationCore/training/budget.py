"""Turning a time budget into a number of steps, once, before training starts."""

import statistics
import time
from collections.abc import Callable

from SegmentationCore.training.loop import Trainer

_WARM_UP_STEPS = 2
_TIMED_STEPS = 7
_LEAST_STEPS = 10


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def steps_within(deadline: float, spare: Trainer) -> int:
    """How many steps fit before `deadline` on `time.perf_counter`. It spends the trainer."""
    spare.run_until(_WARM_UP_STEPS)
    step_seconds = statistics.median(
        seconds_for(lambda: spare.run_until(spare.step + 1)) for _ in range(_TIMED_STEPS)
    )
    return max(_LEAST_STEPS, int((deadline - time.perf_counter()) / step_seconds))
