"""Dice, surface distances and volumes of one structure, by MONAI's definitions."""

from collections.abc import Sequence
from functools import partial

import numpy as np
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
    """The voxels with a face to the outside. SciPy's erosion takes ten times as long."""
    padded, inner = np.pad(mask, 1), mask.copy()
    for axis in range(mask.ndim):
        for side in (slice(2, None), slice(-2)):
            inner &= padded[tuple(side if a == axis else slice(1, -1) for a in range(mask.ndim))]
    return np.asarray(mask ^ inner)


def _surface_distances(one: Array, other: Array, spacing: Sequence[float]) -> tuple[Array, Array]:
    def places(voxels: Array) -> Array:
        return np.asarray(np.column_stack(np.unravel_index(voxels, one.shape)) * spacing)

    def nearest(voxels: Array, surface: Array, targets: Array) -> Array:
        distances, apart = np.zeros(len(voxels)), ~surface.ravel()[voxels]
        tree = KDTree(places(targets), leafsize=32, balanced_tree=False, compact_nodes=False)
        distances[apart] = tree.query(places(voxels[apart]), workers=-1)[0]
        return distances

    first, second = np.flatnonzero(one), np.flatnonzero(other)
    return nearest(first, other, second), nearest(second, one, first)
