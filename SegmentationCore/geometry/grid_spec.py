"""What a model file says about its working grid."""

from typing import Literal

import msgspec

from SegmentationCore.settings import Count, Crop, Millimetres, Pixels, SliceGap


class VolumeGridSpec(msgspec.Struct, frozen=True, kw_only=True, tag="volume"):
    """
    Attributes:
        spacing: Between slices, rows and columns, in mm.
        window: Rows and columns of a training sample, and the least that a grid has.
        multiple: Rows and columns are a multiple of this, for the network's halvings.
        slice_gap: A network sees each slice with the two that lie this many slices away, or
            alone if this is 0.
        ct_window: The Hounsfield units that map to 0 and 1.
        crop: The size in mm that is kept along each axis, or 0 for the whole body.
        bias_correction: Whether MRI goes through N4 first.
        black: What networks are given for 0. They are given 1 for 1.
    """

    spacing: tuple[Millimetres, Millimetres, Millimetres]
    window: tuple[Pixels, Pixels]
    multiple: Count
    slice_gap: SliceGap
    ct_window: tuple[float, float]
    crop: Crop = (0, 0, 0)
    bias_correction: bool = False
    black: Literal[-1, 0] = 0

    @property
    def voxel_size(self) -> float:
        """In mL."""
        return self.spacing[0] * self.spacing[1] * self.spacing[2] / 1000

    @property
    def offsets(self) -> tuple[int, ...]:
        """The slices that a network sees together, counted from the one that it segments."""
        return (-self.slice_gap, 0, self.slice_gap) if self.slice_gap else (0,)


class FrameGridSpec(msgspec.Struct, frozen=True, kw_only=True, tag="frame"):
    """The ultrasound sector is stretched to fill `window`, in rows and columns."""

    window: tuple[Pixels, Pixels]

    @property
    def voxel_size(self) -> float:
        """In per cent of the window."""
        return 100 / (self.window[0] * self.window[1])

    @property
    def offsets(self) -> tuple[int, ...]:
        return (0,)


GridSpec = VolumeGridSpec | FrameGridSpec
