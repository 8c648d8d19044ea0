"""Noticing that predictions and labels number their structures differently."""

from collections import Counter

import numpy as np

from SegmentationCore.geometry.image import Array

_SAME_ORGAN_DICE = 0.5
_OTHER_ORGAN_DICE = 0.25


class Overlaps:
    """Voxel counts by (predicted class, true class), pooled over cases."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[int, int]] = Counter()

    def add(self, predicted: Array, true: Array) -> None:
        either = (predicted != 0) | (true != 0)
        base = int(true.max()) + 1
        codes = predicted[either].astype(np.int64) * base + true[either]
        for code, count in zip(*np.unique(codes, return_counts=True), strict=True):
            self._counts[divmod(int(code), base)] += int(count)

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
