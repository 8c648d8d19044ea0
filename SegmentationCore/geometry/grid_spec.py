"""What a model file says about its working grid."""

import msgspec

from SegmentationCore.settings import Count, Millimetres, Pixels, SliceGap


class GridSpec(msgspec.Struct, frozen=True, kw_only=True):
    """
    Attributes:
        spacing: Between slices, rows and columns, in mm.
        window: Rows and columns of a training sample, and the least that a grid has.
        multiple: Rows and columns are a multiple of this, for the network's halvings.
        slice_gap: A network sees each slice with the two that lie this many slices away.
        ct_window: The Hounsfield units that map to 0 and 1.
    """

    spacing: tuple[Millimetres, Millimetres, Millimetres]
    window: tuple[Pixels, Pixels]
    multiple: Count
    slice_gap: SliceGap
    ct_window: tuple[float, float]

    @property
    def voxel_ml(self) -> float:
        return self.spacing[0] * self.spacing[1] * self.spacing[2] / 1000
