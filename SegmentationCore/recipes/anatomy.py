"""The aggregate statistics of the source anatomy that a model carries."""

import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.pieces import piece_sizes
from SegmentationCore.models.description import Structure

_MAIN_PIECES_SHARE = 0.95
_MOST_PIECES = 2


class AnatomySurvey:
    def __init__(self, thicknesses: Mapping[int, float]) -> None:
        self._thicknesses = thicknesses
        self._pieces: dict[int, list[int]] = defaultdict(list)
        self._voxels: dict[int, list[int]] = defaultdict(list)

    def add(self, classes: Array) -> None:
        """Measure one case's (Z, Y, X) class indices."""
        for index, box in enumerate(ndimage.find_objects(classes), start=1):
            if box is not None:
                covered = np.cumsum(piece_sizes(classes[box] == index))
                self._voxels[index].append(int(covered[-1]))
                self._pieces[index].append(
                    1 + int((covered < _MAIN_PIECES_SHARE * covered[-1]).sum())
                )

    def shows(self, index: int) -> bool:
        return index in self._pieces

    def sizes(self, voxel_size: float) -> list[list[float]]:
        return [[count * voxel_size for count in self._voxels[i]] for i in sorted(self._voxels)]

    def structures(
        self, names: Mapping[int, str], sizes: Sequence[Sequence[float]]
    ) -> list[Structure]:
        """`sizes` has, for each structure, its size in every case that labels it."""
        structures = []
        for index, (value, name) in enumerate(names.items(), start=1):
            # Not the maximum, which one case with a skipped slice would set.
            pieces = int(np.percentile(self._pieces[index], 75, method="higher"))
            structures.append(
                Structure(
                    name=name,
                    value=value,
                    size=statistics.median(sizes[index - 1]),
                    small_size=float(np.percentile(sizes[index - 1], 10)),
                    pieces=pieces if pieces <= _MOST_PIECES else None,
                    thickness=self._thicknesses.get(index),
                )
            )
        return structures
