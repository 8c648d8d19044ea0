"""Measures of a structure's shape."""

from collections.abc import Sequence

import numpy as np

from SegmentationCore.geometry.image import Array


def thickness(mask: Array, spacing: Sequence[float] = (1, 1, 1)) -> float:
    """Twice its volume over its voxels' outer faces: a sheet's depth, or nearly a tube's radius."""
    padded = np.pad(mask, 1)
    faces = sum(
        np.count_nonzero(np.diff(padded, axis=axis)) / step for axis, step in enumerate(spacing)
    )
    return float(2 * np.count_nonzero(mask) / faces)


def occupied(*maps: Array) -> tuple[slice, ...]:
    """The box of (Z, Y, X) in which any of the maps is not 0."""
    along_z = np.any([each.any(axis=(1, 2)) for each in maps], axis=0)
    depth = _span(along_z)
    plane = np.any([each[depth].any(axis=0) for each in maps], axis=0)
    return depth, _span(plane.any(axis=1)), _span(plane.any(axis=0))


def _span(is_used: Array) -> slice:
    used = np.flatnonzero(is_used)
    return slice(used[0], used[-1] + 1) if len(used) else slice(1)


def widened(box: tuple[slice, ...], margins: int | tuple[int, ...]) -> tuple[slice, ...]:
    """A box with a margin along each axis, in voxels."""
    return tuple(
        slice(max(0, span.start - margin), span.stop + margin)
        for span, margin in zip(box, np.broadcast_to(margins, len(box)).tolist(), strict=True)
    )
