"""The grid on which networks see a scan. Its two kinds make it and undo it, and nothing else."""

from SegmentationCore.geometry.frame_grid import FrameGrid
from SegmentationCore.geometry.grid_spec import FrameGridSpec, GridSpec
from SegmentationCore.geometry.image import Image
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.settings import Modality

WorkingGrid = VolumeGrid | FrameGrid


def working_grid(
    scan: Image, modality: Modality, spec: GridSpec, template: Image | None = None
) -> WorkingGrid:
    if isinstance(spec, FrameGridSpec):
        return FrameGrid(scan, spec)
    if spec.bias_correction and modality == "mr":
        from SegmentationCore.geometry.bias_field import without_bias_field

        scan = without_bias_field(scan)
    if template is None:
        return VolumeGrid(scan, modality, spec)
    from SegmentationCore.geometry.registration import registered

    scan = registered(scan, template, modality, spec.ct_window)
    return VolumeGrid(scan, modality, spec, template.centre)
