"""Gaze samples in one form, whatever tracker they came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from SegmentationCore.geometry.image import Array

_UNTIMED_DWELL_MS = 200.0


@dataclass(frozen=True, kw_only=True)
class Recording:
    """
    Attributes:
        points: (N, 2) x and y, NaN for a blink or an invalid sample.
        normalised: Whether points run from 0 to 1, rather than in pixels.
        duration_ms: For a table of fixations, how long each lasted.
        on_screen: Whether the format is known to give places on the screen, not on the image.
        screen: Its width and height in pixels, if the file tells.
    """

    path: Path
    points: Array
    normalised: bool = False
    time_ms: Array | None = None
    duration_ms: Array | None = None
    images: Array | None = None
    frames: Array | None = None
    on_screen: bool = False
    is_pointer: bool = False
    screen: tuple[float, float] | None = None

    @property
    def dwell_ms(self) -> Array:
        """The time that each sample stands for, so that readers count alike at any rate."""
        if self.duration_ms is not None:
            return np.asarray(np.nan_to_num(self.duration_ms).clip(min=1))
        interval = None if self.time_ms is None else usual_interval(self.time_ms)
        return np.full(len(self.points), interval or _UNTIMED_DWELL_MS)


def usual_interval(times: Array) -> float | None:
    steps = np.diff(times[np.isfinite(times)])
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None


def mean_of_eyes(eyes: Sequence[Array]) -> Array:
    """(N, 2) from the eyes that were seen. Trackers write (0, 0) or (-1, -1) for a lost one."""
    points = np.stack(eyes)
    seen = np.isfinite(points).all(axis=2) & (points != 0).any(axis=2) & (points != -1).any(axis=2)
    total, count = np.where(seen[..., None], points, 0).sum(axis=0), seen.sum(axis=0)[:, None]
    return np.asarray(total / np.where(count, count, np.nan))
