"""N4 correction of the smooth shading in MRI."""

import numpy as np
import SimpleITK as sitk

from SegmentationCore.geometry.image import Image
from SegmentationCore.geometry.rescaling import Rescaler

# The field is smooth, so a coarse copy tells it as well as the scan does.
_COARSE_MM = 6.0
_ITERATIONS = [50, 50, 50]


def without_bias_field(scan: Image) -> Image:
    shape, spacing = scan.voxels.shape, scan.spacing
    coarse_shape = np.ceil(spacing * shape / np.maximum(spacing, _COARSE_MM)).astype(int)
    coarse_spacing = spacing * shape / coarse_shape
    grids = (shape, spacing.tolist()), (coarse_shape.tolist(), coarse_spacing.tolist())
    voxels = np.nan_to_num(scan.voxels.astype(np.float32), copy=False, posinf=0, neginf=0)
    shrunk = Rescaler(*grids[0], *grids[1]).intensities(voxels, lambda slab: slab).numpy()

    coarse = sitk.GetImageFromArray(shrunk)
    coarse.SetSpacing(coarse_spacing[::-1].tolist())
    corrector = sitk.N4BiasFieldCorrectionImageFilter()
    corrector.SetMaximumNumberOfIterations(_ITERATIONS)
    corrector.Execute(coarse, coarse > max(float(shrunk.mean()) / 2, 0))
    field = sitk.GetArrayFromImage(corrector.GetLogBiasFieldAsImage(coarse))
    voxels /= Rescaler(*grids[1], *grids[0]).intensities(field, lambda slab: slab).exp_().numpy()
    return scan.with_voxels(voxels)
