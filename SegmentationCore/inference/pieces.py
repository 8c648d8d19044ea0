"""Connected pieces of a structure."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Array
from SegmentationCore.models.description import ModelDescription

_TOUCHING = np.ones((3, 3, 3), bool)
_THIN_MM = 8
_LEAST_FRAGMENT = 0.1


@dataclass(frozen=True)
class Expected:
    """What the source cases showed of a structure, with its size in working-grid voxels."""

    name: str
    pieces: int | None
    voxels: float
    is_thin: bool = False
    small_ratio: float = 1.0


def expected_anatomy(description: ModelDescription) -> list[Expected]:
    voxel_size = description.stages[0].grid.voxel_size
    return [
        Expected(
            s.name,
            s.pieces,
            s.size / voxel_size,
            is_thin=(s.thickness or _THIN_MM) < _THIN_MM,
            small_ratio=(s.small_size or s.size) / s.size,
        )
        for s in description.structures
    ]


def piece_sizes(mask: Array) -> Array:
    """Voxel counts, largest first."""
    pieces, _ = ndimage.label(mask, _TOUCHING)
    return np.sort(np.bincount(pieces[mask])[1:])[::-1]


def main_pieces(mask: Array, probability: Array, expected: Expected) -> Array:
    """As many of the mask's pieces as expected: those that are surest and largest.

    Size counts only up to the usual one, so that a huge cyst cannot outweigh a sure kidney.
    The prediction of a thin structure breaks easily, so it also keeps its larger fragments.
    """
    if expected.pieces is None:
        return mask
    pieces, found = ndimage.label(mask, _TOUCHING)
    members = pieces[mask]
    sizes = np.bincount(members, minlength=found + 1)[1:]
    surprise = -np.log(1.001 - probability[mask].clip(max=1))
    sureness = np.bincount(members, surprise, minlength=found + 1)[1:] / sizes
    evidence = sureness**2 * sizes.clip(max=expected.voxels)
    kept = np.zeros(found + 1, bool)
    kept[1 + np.argsort(-evidence, kind="stable")[: expected.pieces]] = True
    if expected.is_thin:
        kept[1:] |= evidence >= _LEAST_FRAGMENT * evidence.max(initial=0)
    return np.asarray(kept[pieces])
