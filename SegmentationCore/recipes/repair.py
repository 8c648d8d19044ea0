"""Repair of pseudo-labels in three dimensions, before a student learns from them."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.grid_spec import GridSpec
from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.cleanup import (
    drop_stray_pieces_,
    most_probable,
    smooth_across_slices_,
)
from SegmentationCore.inference.pieces import largest_pieces
from SegmentationCore.models.description import Structure
from SegmentationCore.settings import AdaptSettings

_REACH_MM = 30.0
_GROWTH_ODDS = (0.5, 0.25, 0.12, 0.06, 0.03)
_TOO_SMALL_TO_TRUST = 0.15
_MAD_TO_SD = 1.4826
_LEAST_DEVIATION = 0.01


class LabelRepair:
    def __init__(
        self, structures: Sequence[Structure], grid: GridSpec, settings: AdaptSettings
    ) -> None:
        self._structures, self._grid, self._settings = structures, grid, settings

    def __call__(self, probabilities: Tensor, volume: Tensor) -> tuple[Tensor, Tensor]:
        """(C, Z, Y, X), which is spent, and (Z, Y, X) to class indices and (C,) `known`."""
        drop_stray_pieces_(smooth_across_slices_(probabilities), self._structures)
        classes = most_probable(probabilities)
        known = torch.ones(len(probabilities), dtype=torch.bool)
        boxes = ndimage.find_objects(classes, len(self._structures))
        for index, (structure, tight) in enumerate(zip(self._structures, boxes, strict=True), 1):
            if tight is None:
                known[index] = False
                continue
            box = self._widened(tight)
            nearby = classes[box]
            own = nearby == index
            fitting = self._fits_intensity(volume.numpy()[box], own)
            usual = structure.volume_ml / self._grid.voxel_ml
            mask = _checked(own, fitting, structure)
            odds = (probabilities[index][box] / (probabilities[0][box] + 1e-9)).numpy()
            cut_off = tight[0].start == 0 or tight[0].stop == len(classes)
            # Growth follows the network's own doubt and is bounded, so it cannot invent an organ.
            for threshold in () if cut_off else _GROWTH_ODDS:
                if mask.sum() >= self._settings.volume_prior * usual:
                    break
                mask = _checked(own | ((nearby == 0) & (odds > threshold)), fitting, structure)
            # A scrap says neither where the organ is nor that it is missing.
            known[index] = bool(cut_off or mask.sum() >= _TOO_SMALL_TO_TRUST * usual)
            nearby[own] = 0
            nearby[mask & (nearby == 0) & bool(known[index])] = index
        return torch.from_numpy(classes), known

    def _widened(self, box: tuple[slice, ...]) -> tuple[slice, ...]:
        margins = [round(_REACH_MM / step) for step in self._grid.spacing]
        return tuple(
            slice(max(0, span.start - margin), span.stop + margin)
            for span, margin in zip(box, margins, strict=True)
        )

    def _fits_intensity(self, intensities: Array, own: Array) -> Array:
        if not self._settings.intensity_limit:
            return np.ones_like(own)
        distance = np.abs(intensities - np.median(intensities[own]))
        deviation = max(_MAD_TO_SD * float(np.median(distance[own])), _LEAST_DEVIATION)
        return np.asarray(distance <= self._settings.intensity_limit * deviation)


def _checked(mask: Array, fitting: Array, structure: Structure) -> Array:
    """Drop voxels of the wrong intensity, except enclosed ones such as vessels and cysts."""
    in_plane = ndimage.generate_binary_structure(2, 1)[None]
    outside, _ = ndimage.label(
        np.pad(~(mask & fitting), ((0, 0), (1, 1), (1, 1)), constant_values=True),
        np.pad(in_plane, ((1, 1), (0, 0), (0, 0))),
    )
    enclosed = (outside != outside[:, :1, :1])[:, 1:-1, 1:-1]
    return largest_pieces(mask & enclosed, structure.pieces)
