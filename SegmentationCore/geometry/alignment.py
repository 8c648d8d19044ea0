"""Bringing a label map on to another image's grid."""

from dataclasses import replace

import numpy as np

from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.orientation import Orientation, canonical

_SAME_PLACE_VOXELS = 0.25
_LEAST_INSIDE = 0.95


def same_grid(one: Image, other: Image) -> bool:
    """Whether the two have the same voxels in space, in whatever axis order."""
    one, other = canonical(one), canonical(other)
    offsets = (other.corners() - one.corners()) @ np.linalg.inv(one.affine).T
    return one.voxels.shape == other.voxels.shape and np.abs(offsets).max() < _SAME_PLACE_VOXELS


def lies_on(labels: Image, image: Image) -> bool:
    """Whether the labels are on the image's grid, or on another grid over the same anatomy."""
    if same_grid(labels, image):
        return True
    # The same size in another place means that one of the two headers is wrong.
    if sorted(labels.voxels.shape) == sorted(image.voxels.shape):
        return False
    indices = np.nonzero(labels.voxels)
    places = _index_map(labels, image) @ np.stack([*indices, np.ones(len(indices[0]))])
    inside = ((places[:3].T > -1) & (image.voxels.shape > places[:3].T)).all(axis=1)
    return bool(inside.sum() >= _LEAST_INSIDE * len(indices[0]))


def on_grid_of(labels: Image, image: Image) -> Array:
    """The labels' nearest value at each of the image's voxels, and 0 beyond them.

    Frames without a spacing have no place in space, and must already match pixel for pixel.
    """
    if not (labels.spacing_known and image.spacing_known):
        return labels.voxels
    if same_grid(labels, image):
        return Orientation.of(image).undo(canonical(labels).voxels)
    from scipy import ndimage

    resampled = ndimage.affine_transform(
        labels.voxels,
        _index_map(image, labels),
        output_shape=image.voxels.shape,
        order=0,
        mode="grid-constant",
    )
    return np.asarray(resampled)


def extended_over(labels: Image, image: Image) -> Image:
    """The labels, padded with 0 so that their grid covers the image's field of view."""
    if not (labels.spacing_known and image.spacing_known):
        return labels
    corners = (image.corners() @ np.linalg.inv(labels.affine).T)[:, 2::-1]
    before = np.rint(-0.5 - corners.min(axis=0)).clip(min=0).astype(int)
    after = np.rint(corners.max(axis=0) + 0.5 - labels.voxels.shape).clip(min=0).astype(int)
    if not (before.any() or after.any()):
        return labels
    affine = labels.affine.copy()
    affine[:, 3] = labels.affine @ [*-before[::-1], 1]
    voxels = np.pad(labels.voxels, np.stack([before, after], axis=1))
    return replace(labels, voxels=voxels, affine=affine)


def _index_map(source: Image, target: Image) -> Array:
    """4 x 4, from the source's (k, j, i) to the target's."""
    order = [2, 1, 0, 3]
    return np.asarray((np.linalg.inv(target.affine) @ source.affine)[order][:, order])
