"""A tracker's clock and spatial error, from marks that the reader was asked to look at."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array

# Eyes reach a mark about this long after it appears.
_REACTION_MS = 200
_STEP_MS = 10
_LEAST_FOLLOWED = 0.5


@dataclass(frozen=True)
class Targets:
    """Times on the log's clock, and (N, 2) places on the screen."""

    start: Array
    end: Array
    places: Array

    @property
    def _reach(self) -> float:
        """Within this distance, gaze is nearer to one target than to any other."""
        distances = np.linalg.norm(self.places[:, None] - self.places, axis=2)
        return float(distances[distances > 0].min(initial=np.inf)) / 2

    def clock_offset(self, moments: Array, dwell: Array, points: Array, path: Path) -> float:
        """The offset at which the gaze spends longest on each target while it is shown."""
        order = np.argsort(moments)
        moments, dwell, points = moments[order], dwell[order], points[order]
        offsets = np.arange(moments[0] - self.end.max(), moments[-1] - self.start.min(), _STEP_MS)
        followed = np.zeros(len(offsets))
        for start, end, place in zip(self.start, self.end, self.places, strict=True):
            so_far = np.cumsum(dwell * (np.linalg.norm(points - place, axis=1) < self._reach))
            followed += np.interp(offsets + end, moments, so_far)
            followed -= np.interp(offsets + start, moments, so_far)
        share = followed.max() / (self.end - self.start).sum()
        if share <= _LEAST_FOLLOWED or self._reach == np.inf:
            raise InputError(
                f"{path} does not follow the log's targets (at best {share:.0%} of the time): "
                "check that it is of this reading, and --screen, --origin and --coordinates, "
                "or pass --clock-offset."
            )
        return float(offsets[followed.argmax()]) - _REACTION_MS

    def misses(self, moments: Array, points: Array) -> Array:
        """(N, 2) from each target that was looked at to the gaze on it. `moments` are the log's."""
        found = []
        for start, end, place in zip(self.start, self.end, self.places, strict=True):
            apart = points[(moments >= start + _REACTION_MS) & (moments < end)] - place
            if len(near := apart[np.linalg.norm(apart, axis=1) < self._reach]):
                found.append(np.median(near, axis=0))
        return np.reshape(found, (-1, 2))
