"""Repair of pseudo-labels in three dimensions, before a student learns from them."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.shape import widened
from SegmentationCore.inference.cleanup import drop_stray_pieces_
from SegmentationCore.inference.edges import follow_edges_
from SegmentationCore.inference.lobes import return_lobes_
from SegmentationCore.inference.pieces import Expected, main_pieces

_MARGIN = 6
_SURROUNDINGS = 3
_BINS = 64
_LEAST_PROBABILITY = 0.01
_NECK = 2
_IN_PLANE = ndimage.generate_binary_structure(2, 1)[None]


class LabelRepair:
    """Uses what a slice-wise network cannot see: the whole organ, and its intensity in this scan.

    No step pushes a structure towards a size, so absent, small and huge organs stay as they are.
    """

    def __init__(self, anatomy: Sequence[Expected], *, intensity_evidence: float) -> None:
        self._anatomy, self._intensity_evidence = anatomy, intensity_evidence

    def __call__(self, probabilities: Tensor, volume: Tensor) -> Tensor:
        """(C, Z, Y, X), which is spent, and (Z, Y, X) intensities to class indices."""
        return_lobes_(probabilities, volume, self._anatomy)
        follow_edges_(drop_stray_pieces_(probabilities, self._anatomy), volume)
        predicted = most_probable(probabilities)
        repaired = np.zeros_like(predicted)
        for index, tight in enumerate(ndimage.find_objects(predicted), start=1):
            if tight is None:
                continue
            box = widened(tight, _MARGIN)
            own, probability = predicted[box] == index, probabilities[index].numpy()[box]
            evidence = _likelihood_ratio(volume.numpy()[box], own, probability)
            likely = probability * evidence**self._intensity_evidence > 1 - probability
            possible = own | ((predicted[box] == 0) & (probability > _LEAST_PROBABILITY))
            # Enclosed voxels of another intensity are the organ's own vessels and cysts.
            mask = possible & _filled_in_plane(possible & likely)
            mask = _without_leaks(mask, probability, self._anatomy[index - 1])
            repaired[box][mask] = index
        return torch.from_numpy(repaired)


def _likelihood_ratio(intensities: Array, own: Array, probability: Array) -> Array:
    """How much commoner each voxel's intensity is where the organ is sure than around it."""
    bins = (intensities * (_BINS - 1)).astype(np.intp)

    def density(where: Array, weights: Array | None = None) -> Array:
        counts = np.bincount(bins[where], weights, minlength=_BINS)
        return np.asarray(ndimage.gaussian_filter1d(counts / (counts.sum() + 1e-9), 1.5) + 1e-3)

    # The rim is part organ. Counting it as surroundings would peel the organ in every round.
    with_rim = ndimage.binary_dilation(own)
    around = ndimage.binary_dilation(with_rim, iterations=_SURROUNDINGS) & ~with_rim
    return np.asarray((density(own, probability[own] ** 4) / density(around))[bins])


def _filled_in_plane(mask: Array) -> Array:
    gaps, _ = ndimage.label(
        np.pad(~mask, ((0, 0), (1, 1), (1, 1)), constant_values=True),
        np.pad(_IN_PLANE, ((1, 1), (0, 0), (0, 0))),
    )
    return np.asarray((gaps != gaps[:, :1, :1])[:, 1:-1, 1:-1])


def _without_leaks(mask: Array, probability: Array, expected: Expected) -> Array:
    """Cut off whatever hangs on the organ by a thin neck, unless the organ itself is thin."""
    mask = main_pieces(mask, probability, expected)
    if expected.pieces is None or expected.is_thin:
        return mask
    core = ndimage.binary_erosion(mask, _IN_PLANE, iterations=_NECK)
    if np.count_nonzero(core) < 0.4 * np.count_nonzero(mask):
        return mask
    core = main_pieces(core, probability, expected)
    return np.asarray(ndimage.binary_dilation(core, iterations=2 * _NECK, mask=mask))
