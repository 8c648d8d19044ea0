"""Dice, surface distances and volumes of one structure, by MONAI's definitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from SegmentationCore.geometry.image import Array
from SegmentationCore.metrics.results import Scores

SURFACE_TOLERANCE_MM = 2.0


def score(predicted: Array, true: Array, spacing: Sequence[float], voxel_size: float) -> Scores:
    """Compare two boolean masks, of which at least one is not empty."""
    predicted_size, true_size = np.count_nonzero(predicted), np.count_nonzero(true)
    sizes = float(predicted_size * voxel_size), float(true_size * voxel_size)
    scores = partial(Scores, predicted_size=sizes[0], true_size=sizes[1])
    if not (predicted_size and true_size):
        return scores(dice=0.0, assd=None, hd95=None, nsd=0.0, undefined_distances=1)
    there, back = _surface_distances(_surface(predicted), _surface(true), spacing)
    both = np.concatenate([there, back])
    return scores(
        dice=float(2 * np.count_nonzero(predicted & true) / (predicted_size + true_size)),
        assd=float(both.mean()),
        hd95=float(max(np.percentile(there, 95), np.percentile(back, 95))),
        # The margin keeps a distance of exactly 2 mm inside, whatever the header's rounding.
        nsd=float((both <= SURFACE_TOLERANCE_MM + 1e-5).mean()),
        undefined_distances=0,
    )


def _surface(mask: Array) -> Array:
    return np.asarray(mask & ~ndimage.binary_erosion(mask))


def _surface_distances(one: Array, other: Array, spacing: Sequence[float]) -> tuple[Array, Array]:
    first, second = (np.argwhere(surface) * spacing for surface in (one, other))
    return _nearest(first, second), _nearest(second, first)


def _nearest(points: Array, targets: Array) -> Array:
    tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
    return np.asarray(tree.query(points, workers=-1)[0])
