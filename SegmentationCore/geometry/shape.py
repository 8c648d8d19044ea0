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


def widened(box: tuple[slice, ...], margins: int | tuple[int, ...]) -> tuple[slice, ...]:
    """A box with a margin along each axis, in voxels."""
    return tuple(
        slice(max(0, span.start - margin), span.stop + margin)
        for span, margin in zip(box, np.broadcast_to(margins, len(box)).tolist(), strict=True)
    )
