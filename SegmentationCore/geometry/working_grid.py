"""The grid on which networks see a scan. Its two kinds make it and undo it, and nothing else."""

from SegmentationCore.geometry.frame_grid import FrameGrid
from SegmentationCore.geometry.grid_spec import FrameGridSpec, GridSpec
from SegmentationCore.geometry.image import Image
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.settings import Modality

WorkingGrid = VolumeGrid | FrameGrid


def working_grid(scan: Image, modality: Modality, spec: GridSpec) -> WorkingGrid:
    if isinstance(spec, FrameGridSpec):
        return FrameGrid(scan, spec)
    return VolumeGrid(scan, modality, spec)
