"""The working grid of an echo frame or cine."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.intensity import IntensityWindow
from SegmentationCore.geometry.rescaling import Rescaler
from SegmentationCore.geometry.sector import find_sector

_MARGIN = 0.03
_FRAMES_SURVEYED = 16


class FrameGrid:
    """The ultrasound sector, stretched to fill the model's window, with all around it blanked.

    Pixel spacing plays no part, because most frames come without one. A cine has one sector.

    Attributes:
        volume: (frames, Y, X) in 0..1.
    """

    def __init__(self, image: Image, spec: FrameGridSpec) -> None:
        frames, self._window = image.voxels, spec.window
        self._size = np.array(frames.shape[1:])
        every = -(-len(frames) // _FRAMES_SURVEYED)
        sector, black = find_sector(np.nan_to_num(frames[::every], posinf=0, neginf=0))
        (box,) = ndimage.find_objects(sector.astype(np.uint8))
        start, stop = np.array([[s.start, s.stop] for s in box]).T * self._size / sector.shape
        self._step = (stop - start) * (1 + 2 * _MARGIN) / spec.window
        self._shift = (start + stop - self._size) / 2
        self._enlarge = Rescaler(
            (len(frames), *spec.window),
            (1, *self._step),
            frames.shape,
            (1, 1, 1),
            (0, *-self._shift),
        )

        volume, inside = self.maps_from_native(frames), self.maps_from_native(sector[None])[0]
        white = float(np.percentile(volume[::every, inside > 0.5].numpy(), 99.5))
        self.volume = IntensityWindow(black, white).normalise_(volume).mul_(inside)

    def maps_from_native(self, maps: Array) -> Tensor:
        """(N, rows, columns) of any size that span the whole frame, as (N, Y, X) on this grid."""
        return self._shrink(maps).intensities(maps, lambda slab: slab.nan_to_num_(0, 0, 0))

    def classes_from_native(self, classes: Array) -> Tensor:
        return torch.from_numpy(self._shrink(classes).classes(classes).astype(np.int16))

    def classes_to_native(self, probabilities: Tensor) -> Array:
        return self._enlarge.most_probable(probabilities)

    def _shrink(self, maps: Array) -> Rescaler:
        spacing = (1, *self._size / maps.shape[1:])
        shape = (len(maps), *self._window)
        return Rescaler(maps.shape, spacing, shape, (1, *self._step), (0, *self._shift))
