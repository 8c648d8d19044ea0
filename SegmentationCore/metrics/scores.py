"""Dice, surface distances and volumes of structures, by MONAI's definitions."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.spatial import KDTree

from SegmentationCore.geometry.image import Array
from SegmentationCore.metrics.numbering import confusion
from SegmentationCore.metrics.results import Scores

SURFACE_TOLERANCE_MM = 2.0


def score_classes(
    predicted: Array, true: Array, spacing: Sequence[float], voxel_size: float
) -> Iterator[tuple[int, Scores]]:
    """Each class index other than 0 that either map shows, and its scores."""
    counts, surfaces = confusion(predicted, true), [_surfaces(each) for each in (predicted, true)]
    for index in sorted(surfaces[0] | surfaces[1]):
        sizes = counts[index].sum(), counts[:, index].sum()
        scores = partial(
            Scores,
            predicted_size=float(sizes[0] * voxel_size),
            true_size=float(sizes[1] * voxel_size),
        )
        if not all(sizes):
            yield index, scores(dice=0.0, assd=None, hd95=None, nsd=0.0, undefined_distances=1)
            continue
        there, back = _distances(surfaces[0][index], surfaces[1][index], true.shape, spacing)
        both = np.concatenate([there, back])
        yield (
            index,
            scores(
                dice=float(2 * counts[index, index] / sum(sizes)),
                assd=float(both.mean()),
                hd95=float(max(np.percentile(there, 95), np.percentile(back, 95))),
                # The margin keeps exactly 2 mm inside, whatever the header's rounding.
                nsd=float((both <= SURFACE_TOLERANCE_MM + 1e-5).mean()),
                undefined_distances=0,
            ),
        )


def _surfaces(classes: Array) -> dict[int, Array]:
    """For each class, the rising flat indices of its voxels that have a face to the outside."""
    on_surface = np.zeros(classes.shape, bool)
    for axis in range(classes.ndim):
        values, marks = (np.moveaxis(each, axis, 0) for each in (classes, on_surface))
        differs = values[1:] != values[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
        marks[[0, -1]] = True
    on_surface &= classes != 0
    voxels, owners = np.flatnonzero(on_surface), classes[on_surface]
    return {int(index): voxels[owners == index] for index in np.flatnonzero(np.bincount(owners))}


def _distances(
    one: Array, other: Array, shape: tuple[int, ...], spacing: Sequence[float]
) -> tuple[Array, Array]:
    """From each voxel of one surface to the nearest of the other, and the other way round."""

    def places(voxels: Array) -> Array:
        return np.asarray(np.column_stack(np.unravel_index(voxels, shape)) * spacing)

    def nearest(voxels: Array, targets: Array) -> Array:
        apart = targets.take(np.searchsorted(targets, voxels), mode="clip") != voxels
        tree = KDTree(places(targets), leafsize=32, balanced_tree=False, compact_nodes=False)
        distances = np.zeros(len(voxels))
        distances[apart] = tree.query(places(voxels[apart]), workers=-1)[0]
        return distances

    return nearest(one, other), nearest(other, one)
