"""The one image type: voxels that carry their geometry."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["volume", "frame", "cine"]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Image:
    """A scan or a label map.

    Attributes:
        voxels: Indexed (k, j, i), as in Slicer and SimpleITK.
        affine: 4 x 4, from (i, j, k) to RAS millimetres, as in Slicer and NIfTI.
        kind: What k means: space in a volume, time in a cine, nothing in a frame.
        spacing_known: False where the affine's scale is only a placeholder.
        names: For a label map, the name of each value, where known.
    """

    voxels: Array
    affine: Array
    kind: Kind = "volume"
    spacing_known: bool = True
    names: dict[int, str] | None = None

    @property
    def spacing(self) -> Array:
        """Voxel size in mm, in the order of `voxels`' axes."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0)[::-1])

    @property
    def voxel_ml(self) -> float:
        return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000

    def corners(self) -> Array:
        """The outer corners of the field of view: (8, 4), homogeneous RAS mm."""
        edges = [(-0.5, size - 0.5) for size in self.voxels.shape[::-1]]
        return np.asarray(np.array(list(itertools.product(*edges, [1.0]))) @ self.affine.T)

    def with_voxels(self, voxels: Array, *, names: dict[int, str] | None = None) -> "Image":
        return replace(self, voxels=voxels, names=names)
