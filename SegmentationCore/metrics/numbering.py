"""Noticing that predictions and labels number their structures differently."""

from collections import Counter

import numpy as np

from SegmentationCore.geometry.image import Array

_SAME_ORGAN_DICE = 0.5
_OTHER_ORGAN_DICE = 0.25


def confusion(predicted: Array, true: Array) -> Array:
    """Square: voxel counts by predicted class and true class. Counting runs spares most work."""
    ours, theirs = predicted.ravel(), true.ravel()
    starts = np.append(0, 1 + np.flatnonzero((ours[1:] != ours[:-1]) | (theirs[1:] != theirs[:-1])))
    pairs = np.stack([ours[starts], theirs[starts]]).astype(np.intp)
    counts = np.zeros((pairs.max() + 1,) * 2, np.int64)
    np.add.at(counts, tuple(pairs), np.diff(starts, append=len(ours)))
    return counts


class Overlaps:
    """Voxel counts by (predicted class, true class), pooled over cases."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, int]] = Counter()

    def add(self, predicted: Array, true: Array) -> None:
        counts = confusion(predicted, true)
        for row, column in np.argwhere(counts).tolist():
            self._counts[row, column] += int(counts[row, column])

    def crossed(self) -> dict[int, int]:
        """True classes that evidently are another predicted class, and that class."""
        predicted_sizes: Counter[int] = Counter()
        true_sizes: Counter[int] = Counter()
        for (predicted, true), count in self._counts.items():
            predicted_sizes[predicted] += count
            true_sizes[true] += count

        def dice(predicted: int, true: int) -> float:
            sizes = predicted_sizes[predicted] + true_sizes[true]
            return 2 * self._counts[predicted, true] / sizes

        # Both must fail their own number: a model that merely confuses two organs is scored.
        return {
            true: predicted
            for predicted, true in sorted(self._counts)
            if predicted and true and dice(predicted, true) > _SAME_ORGAN_DICE
            if max(dice(predicted, predicted), dice(true, true)) < _OTHER_ORGAN_DICE
        }
