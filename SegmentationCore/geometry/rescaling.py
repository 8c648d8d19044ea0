"""Changing the spacing of a volume, one axis and one slab at a time."""

import copy
from collections.abc import Callable, Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.image import Array

Box = tuple[slice, ...]

_SLAB_VOXELS = 1 << 21
_BAND_ROWS = 16


class Rescaler:
    """Linear, anti-aliased resampling between two parallel grids.

    `shift` leads from the centre of the first grid to the centre of the second.
    """

    def __init__(
        self,
        from_shape: Sequence[int],
        from_spacing: Sequence[float],
        to_shape: Sequence[int],
        to_spacing: Sequence[float],
        shift: Sequence[float] = (0, 0, 0),
    ) -> None:
        self._shape = tuple(to_shape)
        self._weights = [
            _axis_weights(*axis)
            for axis in zip(from_shape, from_spacing, to_shape, to_spacing, shift, strict=True)
        ]

    def from_padded(self, margins: Sequence[tuple[int, int]]) -> "Rescaler":
        """The same, for a first grid with this much added before and after each axis, or cut."""
        padded = copy.copy(self)
        padded._weights = [F.pad(*axis) for axis in zip(self._weights, margins, strict=True)]
        return padded

    def intensities(self, voxels: Array, prepare: Callable[[Tensor], Tensor]) -> Tensor:
        """Resample `prepare(voxels)`, without ever holding all of it as floats."""
        along_z, along_y, along_x = self._weights
        result = torch.zeros(self._shape)
        # Rows have few neighbours, so most of one large product would be with zeros.
        bands = [
            (rows[:, span], span)
            for rows in along_y.split(_BAND_ROWS)
            for span in [_nonzero_span(rows.sum(dim=0))]
        ]
        for slab in _slabs(slice(0, len(voxels)), voxels[0].size):
            values = prepare(torch.from_numpy(np.array(voxels[slab], np.float32, order="C")))
            reached = _nonzero_span(along_z[:, slab].sum(dim=1))
            planes = torch.cat([rows @ values[:, span] for rows, span in bands], dim=1)
            result[reached] += torch.tensordot(along_z[reached, slab], planes, dims=1) @ along_x.T
        return result

    def classes(self, classes: Array) -> Array:
        """Resample a map of class indices."""
        return self._argmax(
            lambda index, box: torch.from_numpy((classes[box] == index).astype(np.float32)),
            ndimage.find_objects(classes),
        )

    def most_probable(self, probabilities: Tensor) -> Array:
        """Class indices from (C, Z, Y, X), which is resampled before it is compared."""
        boxes = ndimage.find_objects(most_probable(probabilities))
        return self._argmax(lambda index, box: probabilities[index][box], boxes)

    def _argmax(self, scores: Callable[[int, Box], Tensor], boxes: Sequence[Box | None]) -> Array:
        """The class with the highest resampled score at each voxel.

        Args:
            scores: Gives a class's scores within a box of the input grid.
            boxes: For classes 1 and up, the box of the input grid in which the class can win.
        """
        classes = np.zeros(self._shape, np.min_scalar_type(len(boxes)))
        reach = {index: self._reach(box) for index, box in enumerate(boxes, start=1) if box}
        if not reach:
            return classes
        union = tuple(
            slice(min(span.start for span in spans), max(span.stop for span in spans))
            for spans in zip(*reach.values(), strict=True)
        )
        for slab in _slabs(union[0], classes[0].size):
            region = (slab, *union[1:])
            best = self._resampled(scores, 0, region)
            for index, (depth, *plane) in reach.items():
                box = (slice(max(depth.start, slab.start), min(depth.stop, slab.stop)), *plane)
                if any(span.start >= span.stop for span in box):
                    continue
                score = self._resampled(scores, index, box)
                rival = best[_relative(box, region)]
                np.copyto(classes[box], classes.dtype.type(index), where=(score > rival).numpy())
                rival.clamp_(min=score)
        return classes

    def _reach(self, box: Box) -> Box:
        return tuple(
            _nonzero_span(weights[:, span].sum(dim=1))
            for weights, span in zip(self._weights, box, strict=True)
        )

    def _resampled(self, scores: Callable[[int, Box], Tensor], index: int, box: Box) -> Tensor:
        rows = [weights[span] for weights, span in zip(self._weights, box, strict=True)]
        source = tuple(_nonzero_span(weights.sum(dim=0)) for weights in rows)
        along_z, along_y, along_x = (w[:, span] for w, span in zip(rows, source, strict=True))
        slices: Tensor = torch.tensordot(along_z, scores(index, source), dims=1)
        return along_y @ (slices @ along_x.T)


def _axis_weights(
    from_size: int, from_step: float, to_size: int, to_step: float, shift: float
) -> Tensor:
    """(to_size, from_size): a triangle as wide as the coarser of the two grids."""
    sources = (torch.arange(from_size) - (from_size - 1) / 2) * from_step
    targets = (torch.arange(to_size) - (to_size - 1) / 2) * to_step + shift
    weights = (1 - (targets[:, None] - sources).abs() / max(from_step, to_step)).clamp(min=0)
    return weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)


def _nonzero_span(values: Tensor) -> slice:
    where = values.nonzero()
    return slice(int(where[0]), int(where[-1]) + 1) if len(where) else slice(0, 0)


def _slabs(span: slice, slice_voxels: int) -> list[slice]:
    depth = max(1, _SLAB_VOXELS // slice_voxels)
    return [slice(z, min(z + depth, span.stop)) for z in range(span.start, span.stop, depth)]


def _relative(box: Box, outer: Box) -> Box:
    return tuple(
        slice(inner.start - span.start, inner.stop - span.start)
        for inner, span in zip(box, outer, strict=True)
    )
