"""Lobes of one organ that were taken for another, because they lie in its usual place."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.shape import widened
from SegmentationCore.inference.pieces import Expected

_NECK = 2
_MARGIN = _NECK + 2
# Organs that merely lie side by side share up to about a quarter of their surface.
_EMBEDDED = 0.4
_LEAST_LEFT = 0.5


def return_lobes_(probabilities: Tensor, volume: Tensor, anatomy: Sequence[Expected]) -> Tensor:
    """Give a lobe, in place, to the structure that it is embedded in and looks the same as.

    The loser must keep half its usual volume in one other lobe, so that an organ never vanishes
    into a neighbour that the scan cannot tell from it.
    """
    classes, values = most_probable(probabilities), probabilities.numpy()
    for index, tight in enumerate(ndimage.find_objects(classes), start=1):
        expected = anatomy[index - 1]
        if tight is None or expected.pieces is None or expected.is_thin:
            continue
        box = widened(tight, _MARGIN)
        around, intensities = classes[box], volume.numpy()[box]
        taken, left = [], 0
        for part, lobe in _lobes(around == index):
            if host := _host(lobe, index, around[part], intensities[part]):
                taken.append((host, part, lobe))
            else:
                left = max(left, int(lobe.sum()))
        if left >= _LEAST_LEFT * expected.voxels:
            for host, part, lobe in taken:
                own = values[index][box][part]
                values[host][box][part][lobe] += own[lobe]
                own[lobe] = 0
    return probabilities


def _lobes(mask: Array) -> Iterator[tuple[tuple[slice, ...], Array]]:
    """The parts that at most a thin neck joins, if there are several."""
    cores, count = ndimage.label(ndimage.binary_erosion(mask, iterations=_NECK))
    if count > 1:
        for number, tight in enumerate(ndimage.find_objects(cores), start=1):
            box = widened(tight, _MARGIN)
            core = cores[box] == number
            yield box, ndimage.binary_dilation(core, iterations=_NECK + 1, mask=mask[box])


def _host(lobe: Array, index: int, classes: Array, intensities: Array) -> int:
    """The class that the lobe is a part of, or 0."""
    rim = ndimage.binary_dilation(lobe) & (classes != index)
    contacts = np.bincount(classes[rim], minlength=2)
    host = 1 + int(contacts[1:].argmax())
    if contacts[host] <= _EMBEDDED * contacts.sum():
        return 0
    low, high = np.quantile(intensities[lobe], [0.25, 0.75])
    return host if low <= np.median(intensities[rim & (classes == host)]) <= high else 0
