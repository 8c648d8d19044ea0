"""The shapes of the source labels, and the working grid that they call for."""

import statistics
from collections import defaultdict

import numpy as np
from msgspec.structs import replace
from scipy import ndimage

from SegmentationCore.geometry.image import Image
from SegmentationCore.geometry.orientation import canonical
from SegmentationCore.geometry.shape import thickness
from SegmentationCore.settings import PretrainSettings

_PIXELS_ACROSS = 2
_FINEST_SCALE = 0.5


class LabelShapes:
    def __init__(self) -> None:
        self._thicknesses: dict[int, list[float]] = defaultdict(list)
        self._extents: list[list[float]] = []
        self._pixel_spacings: list[float] = []

    def add(self, classes: Image) -> None:
        """Measure one case's class indices, on their own grid."""
        classes = canonical(classes)
        spacing = classes.spacing.tolist()
        boxes = {n: box for n, box in enumerate(ndimage.find_objects(classes.voxels), 1) if box}
        for index, box in boxes.items():
            self._thicknesses[index].append(thickness(classes.voxels[box] == index, spacing))
        if boxes:
            _, *plane = zip(*boxes.values(), spacing, strict=True)
            self._extents.append(
                [step * (max(s.stop for s in at) - min(s.start for s in at)) for *at, step in plane]
            )
            self._pixel_spacings.append(min(spacing))

    def thicknesses(self) -> dict[int, float]:
        """Each class's median, in mm."""
        return {index: statistics.median(each) for index, each in self._thicknesses.items()}

    def refined(self, settings: PretrainSettings) -> PretrainSettings:
        """With a grid that is fine enough for the thinnest structure.

        It gets no finer than the labels are, nor so fine that the window cannot hold them all.
        """
        wanted = min(self.thicknesses().values()) / _PIXELS_ACROSS
        fitting = float((np.median(self._extents, axis=0) / settings.window).max())
        spacing = max(wanted, fitting, statistics.median(self._pixel_spacings))
        scale = min(max(spacing / settings.pixel_spacing, _FINEST_SCALE), 1)
        return replace(
            settings,
            pixel_spacing=round(scale * settings.pixel_spacing, 2),
            slice_spacing=round(scale * settings.slice_spacing, 2),
        )
