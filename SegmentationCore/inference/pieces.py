"""Connected pieces of a structure."""

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Array

_TOUCHING = np.ones((3, 3, 3), bool)


def piece_sizes(mask: Array) -> Array:
    """Voxel counts, largest first."""
    return np.sort(_pieces(mask)[1])[::-1]


def largest_pieces(mask: Array, count: int | None) -> Array:
    """The mask without all but its `count` largest pieces. None keeps them all."""
    if count is None:
        return mask
    pieces, sizes = _pieces(mask)
    kept = np.zeros(len(sizes) + 1, bool)
    kept[1 + np.argsort(-sizes, kind="stable")[:count]] = True
    return np.asarray(kept[pieces])


def _pieces(mask: Array) -> tuple[Array, Array]:
    pieces, _ = ndimage.label(mask, _TOUCHING)
    return pieces, np.bincount(pieces[mask])[1:]
