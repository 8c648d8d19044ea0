"""The one image type: voxels that carry their geometry."""

import hashlib
import itertools
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["volume", "frame", "cine"]
SizeUnit = Literal["mL", "cm2", "px"]

RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Image:
    """A scan or a label map.

    Attributes:
        voxels: Indexed (k, j, i), as in Slicer and SimpleITK. A frame may leave out k.
        affine: 4 x 4, from (i, j, k) to RAS millimetres, as in Slicer and NIfTI.
        kind: What k means: space in a volume, time in a cine, nothing in a frame.
        spacing_known: False where the affine's scale is only a placeholder.
        orientation_known: False where the affine's directions are.
        names: For a label map, the name of each value, where known.
        frame_ms: For a cine, the time from one frame to the next, where known.
        doubts: What its reader found suspect, to be shown beside any result.
    """

    voxels: Array
    affine: Array
    kind: Kind = "volume"
    spacing_known: bool = True
    orientation_known: bool = True
    names: dict[int, str] | None = None
    frame_ms: float | None = None
    doubts: tuple[str, ...] = ()

    @property
    def spacing(self) -> Array:
        """Voxel size in mm, in the order of `voxels`' axes."""
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0)[::-1])

    @property
    def size_unit(self) -> SizeUnit:
        """In which the size of a structure is given: a volume, or an area in one frame."""
        return "mL" if self.kind == "volume" else "cm2" if self.spacing_known else "px"

    @property
    def voxel_size(self) -> float:
        """In `size_unit`."""
        if self.kind == "volume":
            return abs(float(np.linalg.det(self.affine[:3, :3]))) / 1000
        return float(self.spacing[1:].prod()) / 100 if self.spacing_known else 1.0

    def fingerprint(self) -> str:
        """Of the voxels and of where they lie."""
        place = repr((self.voxels.shape, np.asarray(self.affine).tolist(), self.kind))
        return hashlib.sha256((self.digest() + place).encode()).hexdigest()

    @property
    def centre(self) -> Array:
        """Of the field of view, in RAS mm."""
        return np.asarray(self.corners().mean(axis=0)[:3])

    def digest(self) -> str:
        """Of the voxels, which tells one scan from another wherever it is kept."""
        return hashlib.sha256(np.ascontiguousarray(self.voxels).data).hexdigest()

    def corners(self) -> Array:
        """The outer corners of the field of view: (8, 4), homogeneous RAS mm."""
        edges = [(-0.5, size - 0.5) for size in self.voxels.shape[::-1]]
        return np.asarray(np.array(list(itertools.product(*edges, [1.0]))) @ self.affine.T)

    def as_stored(self) -> "Image":
        """A frame without its k axis, as its file or its caller had it."""
        return replace(self, voxels=self.voxels[0]) if self.kind == "frame" else self

    def with_voxels(self, voxels: Array, *, names: dict[int, str] | None = None) -> "Image":
        return replace(self, voxels=voxels, names=names)


def without_geometry(voxels: Array, *, kind: Kind = "frame", **fields: Any) -> Image:
    """Pixels of unknown size, with the first at the top left as ITK and Slicer place a picture."""
    return Image(voxels, RAS_TO_LPS, kind, spacing_known=False, orientation_known=False, **fields)


def shear(affine: Array) -> float:
    """The largest cosine between two of its axes."""
    axes = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return float(np.abs(axes.T @ axes - np.eye(3)).max())
