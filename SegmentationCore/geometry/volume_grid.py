"""The working grid of an MRI or CT volume."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.cropping import box_around, margins_for, part_of
from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image
from SegmentationCore.geometry.intensity import IntensityWindow
from SegmentationCore.geometry.orientation import Orientation, direction_cosines
from SegmentationCore.geometry.rescaling import Rescaler
from SegmentationCore.settings import Modality

_MOST_VOXELS = 1 << 29
_NEGLIGIBLE_TILT = math.sin(math.radians(1))


class VolumeGrid:
    """A scan as axial slices at the model's spacing, centred on the body and holding all of it.

    The way there has four steps: reorder the axes, rescale, straighten an oblique scan, crop.
    A model with a fixed crop has it around `crop_centre`. Without that, it is around the body and
    within slices only, because nothing tells at what height the organs are.

    Attributes:
        volume: (Z, Y, X) in 0..1, running superior, posterior and left.
        centre: Of `volume`, in RAS mm.
    """

    def __init__(
        self,
        image: Image,
        modality: Modality,
        spec: VolumeGridSpec,
        crop_centre: Array | None = None,
    ) -> None:
        self.spec, self._orientation = spec, Orientation.of(image)
        whole = self._orientation.reorient(image)
        # A long scan at a fine spacing would take gigabytes, most of them to be cropped away.
        self._box = box_around(whole, crop_centre, spec.crop)
        self._native_shape, native = whole.voxels.shape, part_of(whole, self._box)
        # Rounded, so that header noise cannot change the grid's size.
        native_spacing = native.spacing.round(4)
        self._spacing = np.array(spec.spacing)
        self._scaled_shape = self._covering(native_spacing * native.voxels.shape)
        grids = (native.voxels.shape, native_spacing.tolist()), (self._scaled_shape, spec.spacing)
        self._shrink = Rescaler(*grids[0], *grids[1])

        self._tilt = direction_cosines(native)
        self._oblique = np.abs(self._tilt - np.eye(3)).max() > _NEGLIGIBLE_TILT
        self._upright_shape = self._covering(
            np.abs(self._tilt) @ (self._scaled_shape * self._spacing)
        )

        if math.prod(self._upright_shape) > _MOST_VOXELS:
            raise MemoryError("The working grid is too large.")

        # Clipping comes before resampling, so a CT gives the same result as its clipped copy.
        window = IntensityWindow.of(native.voxels, modality, spec.ct_window)
        scaled = self._shrink.intensities(native.voxels, window.normalise_)
        upright = self._straighten(scaled[None])[0]
        to_voxels = (RAS_TO_LPS[:3, :3] / self._spacing[::-1])[::-1]
        offset = None if crop_centre is None else to_voxels @ (crop_centre - native.centre)
        margins = margins_for(upright, spec, offset)
        self._padding = [amount for pair in reversed(margins) for amount in pair]
        self.volume = F.pad(upright, self._padding)
        self._enlarge = Rescaler(*grids[1], *grids[0])
        if not self._oblique:
            self._enlarge = self._enlarge.from_padded(margins)
        self.centre = native.centre + np.linalg.solve(to_voxels, np.diff(margins)[:, 0] / 2)

    def classes_from_native(self, classes: Array) -> Tensor:
        """A map of class indices on the scan's own grid, as (Z, Y, X) int16 on this one."""
        native = self._orientation.apply(classes)[self._box]
        scaled = self._shrink.classes(native)
        upright = self._straighten(torch.from_numpy(scaled.astype(np.float32))[None], "nearest")
        return F.pad(upright[0], self._padding).to(torch.int16)

    def classes_to_native(self, probabilities: Tensor) -> Array:
        """The most probable class of (C, Z, Y, X) at each voxel of the scan's own grid."""
        classes = self._enlarge.most_probable(self._to_scaled(probabilities))
        return np.ascontiguousarray(self._to_native(classes))

    def intensities_to_native(self, volume: Tensor) -> Array:
        """(Z, Y, X) as float32 on the scan's own grid."""
        native = self._enlarge.intensities(self._to_scaled(volume[None])[0].numpy(), lambda x: x)
        return self._to_native(native.numpy())

    def _to_native(self, part: Array) -> Array:
        if part.shape == self._native_shape:
            return self._orientation.undo(part)
        whole = np.zeros(self._native_shape, part.dtype)
        whole[self._box] = part
        return self._orientation.undo(whole)

    def _covering(self, extent: Array) -> tuple[int, ...]:
        return tuple(max(1, math.ceil(size - 0.01)) for size in extent / self._spacing)

    def _straighten(self, channels: Tensor, mode: str = "bilinear") -> Tensor:
        return self._rotate(channels, np.linalg.inv(self._tilt), self._upright_shape, mode)

    def _to_scaled(self, channels: Tensor) -> Tensor:
        if not self._oblique:
            return channels
        upright = F.pad(channels, [-amount for amount in self._padding])
        return self._rotate(upright, self._tilt, self._scaled_shape, "bilinear")

    def _rotate(self, channels: Tensor, matrix: Array, shape: tuple[int, ...], mode: str) -> Tensor:
        """Resample (C, Z, Y, X) about its centre; `matrix` maps output mm to input mm."""
        if not self._oblique:
            return channels
        unit = matrix * (self._spacing * shape) / (self._spacing * channels.shape[1:])[:, None]
        theta = torch.tensor(np.pad(unit[::-1, ::-1], ((0, 0), (0, 1))), dtype=torch.float32)
        grid = F.affine_grid(theta[None], [1, 1, *shape], align_corners=False)
        return F.grid_sample(channels[None], grid, mode=mode, align_corners=False)[0]
