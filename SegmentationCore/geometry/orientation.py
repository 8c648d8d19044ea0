"""Axis orders and flips."""

import itertools
from dataclasses import dataclass, replace

import numpy as np

from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image


@dataclass(frozen=True)
class Orientation:
    """The transposition and flips that make axes run superior, posterior and left."""

    order: tuple[int, ...]
    flipped: tuple[int, ...]

    @classmethod
    def of(cls, image: Image) -> "Orientation":
        cosines = direction_cosines(image)
        order = max(
            itertools.permutations(range(3)),
            key=lambda axes: float(np.abs(cosines[range(3), axes]).sum()),
        )
        return cls(order, tuple(axis for axis in range(3) if cosines[axis, order[axis]] < 0))

    def apply(self, voxels: Array) -> Array:
        return np.flip(voxels.transpose(self.order), self.flipped)

    def undo(self, voxels: Array) -> Array:
        return np.flip(voxels, self.flipped).transpose(np.argsort(self.order))

    def reorient(self, image: Image) -> Image:
        """The same image in patient space, on reordered axes. The voxels are a view."""
        voxels = self.apply(image.voxels)
        steps = image.affine[:, 2::-1][:, self.order]
        origin = image.affine[:, 3].astype(float)
        for axis in self.flipped:
            origin += steps[:, axis] * (voxels.shape[axis] - 1)
            steps[:, axis] *= -1
        return replace(image, voxels=voxels, affine=np.column_stack([steps[:, ::-1], origin]))


def direction_cosines(image: Image) -> Array:
    """(3, 3): a unit column per array axis; the rows are superior, posterior and left."""
    return np.asarray((RAS_TO_LPS @ image.affine)[2::-1, 2::-1] / image.spacing)


def canonical(image: Image) -> Image:
    return Orientation.of(image).reorient(image)
