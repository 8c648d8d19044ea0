"""Which part of a volume the working grid holds."""

import itertools
import math
from dataclasses import replace

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.rescaling import Box

_TISSUE_LEVEL = 0.08
_BODY_BLOCK = 4
# Room for rounding a crop up to the network's multiple.
_SLACK = 1.2


def margins_for(
    volume: Tensor, spec: VolumeGridSpec, crop_offset: Array | None
) -> list[tuple[int, int]]:
    """What to add before and after each axis of (Z, Y, X). A negative amount is cut away.

    `crop_offset` leads from the volume's centre to that of a fixed crop, in voxels.
    """
    margins = []
    for axis, (start, stop) in enumerate(_body(volume)):
        size, multiple = volume.shape[axis], spec.multiple if axis else 1
        needed = max(stop - start + 2 * _BODY_BLOCK, spec.window[axis - 1]) if axis else size
        twice_middle = start + stop
        if spec.crop[axis] and (axis or crop_offset is not None):
            needed = max(round(spec.crop[axis] / spec.spacing[axis]), 1)
            if crop_offset is not None:
                twice_middle = min(max(round(size + 2 * crop_offset[axis]), 1), 2 * size - 1)
        length = math.ceil(needed / multiple) * multiple
        first = (twice_middle - length) // 2
        margins.append((-first, first + length - size))
    return margins


def box_around(image: Image, centre: Array | None, crop: tuple[float, float, float]) -> Box:
    """The image's voxels that a crop around this RAS point can need."""
    if centre is None or not all(crop):
        return (slice(0, None),) * 3
    corners = (
        centre + _SLACK * np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * crop[::-1]
    )
    places = np.linalg.solve(image.affine[:3, :3], (corners - image.affine[:3, 3]).T)[::-1]
    return tuple(
        slice(min(max(math.floor(axis.min()), 0), size - 2), max(math.ceil(axis.max()) + 1, 2))
        for axis, size in zip(places, image.voxels.shape, strict=True)
    )


def part_of(image: Image, box: Box) -> Image:
    affine = image.affine.astype(float)
    affine[:, 3] = image.affine @ [*(span.start for span in reversed(box)), 1]
    return replace(image, voxels=image.voxels[box], affine=affine)


def _body(volume: Tensor) -> list[tuple[int, int]]:
    # Only solid blocks count as body, which leaves out the table, cables and noise.
    filled = F.avg_pool2d((volume > _TISSUE_LEVEL).float(), _BODY_BLOCK, ceil_mode=True)
    body = (filled > 0.9).any(dim=0)
    spans = [(0, len(volume))]
    for axis, size in enumerate(volume.shape[1:]):
        blocks = body.any(dim=1 - axis).nonzero() * _BODY_BLOCK
        spans.append((int(blocks[0]), int(blocks[-1]) + _BODY_BLOCK) if len(blocks) else (0, size))
    return spans
