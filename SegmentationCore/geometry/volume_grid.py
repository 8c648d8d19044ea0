"""The working grid of an MRI or CT volume."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.intensity import IntensityWindow
from SegmentationCore.geometry.orientation import Orientation, direction_cosines
from SegmentationCore.geometry.rescaling import Rescaler
from SegmentationCore.settings import Modality

_NEGLIGIBLE_TILT = math.sin(math.radians(1))
_TISSUE_LEVEL = 0.08
_BODY_BLOCK = 4


class VolumeGrid:
    """A scan as axial slices at the model's spacing, centred on the body and holding all of it.

    The way there has four steps: reorder the axes, rescale, straighten an oblique scan, crop.

    Attributes:
        volume: (Z, Y, X) in 0..1, running superior, posterior and left.
    """

    def __init__(self, image: Image, modality: Modality, spec: VolumeGridSpec) -> None:
        self.spec, self._orientation = spec, Orientation.of(image)
        native = self._orientation.reorient(image)
        # Rounded, so that header noise cannot change the grid's size.
        native_spacing = native.spacing.round(4)
        self._spacing = np.array(spec.spacing)
        self._scaled_shape = self._covering(native_spacing * native.voxels.shape)
        grids = (native.voxels.shape, native_spacing.tolist()), (self._scaled_shape, spec.spacing)
        self._shrink = Rescaler(*grids[0], *grids[1])
        self._enlarge = Rescaler(*grids[1], *grids[0])

        self._tilt = direction_cosines(native)
        self._oblique = np.abs(self._tilt - np.eye(3)).max() > _NEGLIGIBLE_TILT
        self._upright_shape = self._covering(
            np.abs(self._tilt) @ (self._scaled_shape * self._spacing)
        )

        # Clipping comes before resampling, so a CT gives the same result as its clipped copy.
        window = IntensityWindow.of(native.voxels, modality, spec.ct_window)
        scaled = self._shrink.intensities(native.voxels, window.normalise_)
        upright = self._straighten(scaled[None])[0]
        self._padding = _padding_around_body(upright, spec)
        self.volume = F.pad(upright, self._padding)

    def classes_from_native(self, classes: Array) -> Tensor:
        """A map of class indices on the scan's own grid, as (Z, Y, X) int16 on this one."""
        native = self._orientation.apply(classes)
        scaled = self._shrink.classes(native)
        upright = self._straighten(torch.from_numpy(scaled.astype(np.float32))[None], "nearest")
        return F.pad(upright[0], self._padding).to(torch.int16)

    def classes_to_native(self, probabilities: Tensor) -> Array:
        """The most probable class of (C, Z, Y, X) at each voxel of the scan's own grid."""
        classes = self._enlarge.most_probable(self._to_scaled(probabilities))
        return np.ascontiguousarray(self._orientation.undo(classes))

    def intensities_to_native(self, volume: Tensor) -> Array:
        """(Z, Y, X) as float32 on the scan's own grid."""
        native = self._enlarge.intensities(self._to_scaled(volume[None])[0].numpy(), lambda x: x)
        return self._orientation.undo(native.numpy())

    def _covering(self, extent: Array) -> tuple[int, ...]:
        return tuple(max(1, math.ceil(size - 0.01)) for size in extent / self._spacing)

    def _straighten(self, channels: Tensor, mode: str = "bilinear") -> Tensor:
        return self._rotate(channels, np.linalg.inv(self._tilt), self._upright_shape, mode)

    def _to_scaled(self, channels: Tensor) -> Tensor:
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


def _padding_around_body(volume: Tensor, spec: VolumeGridSpec) -> list[int]:
    """Amounts for `F.pad`, negative where air is cut away."""
    # Only solid blocks count as body, which leaves out the table, cables and noise.
    filled = F.avg_pool2d((volume > _TISSUE_LEVEL).float(), _BODY_BLOCK, ceil_mode=True)
    body = (filled > 0.9).any(dim=0)
    padding = []
    for axis in (1, 0):
        size = volume.shape[1 + axis]
        blocks = body.any(dim=1 - axis).nonzero() * _BODY_BLOCK
        start, stop = (int(blocks[0]), int(blocks[-1]) + _BODY_BLOCK) if len(blocks) else (0, size)
        needed = max(stop - start + 2 * _BODY_BLOCK, spec.window[axis])
        length = math.ceil(needed / spec.multiple) * spec.multiple
        first = (start + stop - length) // 2
        padding += [-first, first + length - size]
    return padding
