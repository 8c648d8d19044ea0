"""The largest images that are read. Each reader checks them before it reads any voxels."""

import math
from collections.abc import Sequence

from SegmentationCore.errors import InputError

MAX_VOXELS = 1 << 30
MAX_FRAMES = 10_000


def check_size(shape: Sequence[int], origin: object) -> None:
    """`shape` is (columns, rows, frames or slices, ...)."""
    if math.prod(map(int, shape)) > MAX_VOXELS or math.prod(map(int, shape[2:3])) > MAX_FRAMES:
        raise InputError(
            f"{origin} is too large ({' x '.join(map(str, shape))}; the limits are "
            f"{MAX_VOXELS:,} voxels and {MAX_FRAMES:,} slices or frames): crop or shorten it."
        )
