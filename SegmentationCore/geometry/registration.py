"""Rigid registration of a scan to a template of the same modality."""

from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from SegmentationCore.geometry.grid_spec import VolumeGridSpec
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.settings import Modality

_COARSE_MM = 6.0
_LEAST_OVERLAP = 0.6
_FIRST_STEP_MM, _LAST_STEP_MM, _ITERATIONS = 4.0, 0.1, 100


def registered(
    scan: Image, template: Image, modality: Modality, ct_window: tuple[float, float]
) -> Image:
    """The same voxels, with an affine that lays them on the template."""
    spec = VolumeGridSpec(
        spacing=(_COARSE_MM,) * 3, window=(32, 32), multiple=1, slice_gap=0, ct_window=ct_window
    )
    fixed, moving = (_coarse(VolumeGrid(each, modality, spec)) for each in (template, scan))
    method = sitk.ImageRegistrationMethod()
    # With several threads, sums and so results would differ from run to run.
    method.SetNumberOfWorkUnits(1)
    method.SetMetricAsCorrelation()
    method.SetInterpolator(sitk.sitkLinear)
    method.SetOptimizerAsRegularStepGradientDescent(_FIRST_STEP_MM, _LAST_STEP_MM, _ITERATIONS)
    method.SetOptimizerScalesFromPhysicalShift()
    method.SetShrinkFactorsPerLevel([2, 1])
    method.SetSmoothingSigmasPerLevel([_COARSE_MM, 0])
    transform = _best_height(fixed, moving, method)
    method.SetInitialTransform(transform, inPlace=True)
    method.Execute(fixed, moving)

    to_scan = np.eye(4)
    to_scan[:3, :3] = np.reshape(transform.GetMatrix(), (3, 3))
    to_scan[:3, 3] = transform.TransformPoint((0, 0, 0))
    return replace(scan, affine=RAS_TO_LPS @ np.linalg.inv(to_scan) @ RAS_TO_LPS @ scan.affine)


def _coarse(grid: VolumeGrid) -> sitk.Image:
    # Smoothing needs four slices.
    volume = np.pad(grid.volume.numpy(), ((2 * (len(grid.volume) < 4),) * 2, (0, 0), (0, 0)))
    image = sitk.GetImageFromArray(volume)
    image.SetSpacing([_COARSE_MM] * 3)
    image.SetOrigin((RAS_TO_LPS[:3, :3] @ grid.centre - _half_extent(image)).tolist())
    return image


def _half_extent(image: sitk.Image) -> Array:
    return np.asarray((np.array(image.GetSize()) - 1) * _COARSE_MM / 2)


def _best_height(
    fixed: sitk.Image, moving: sitk.Image, method: sitk.ImageRegistrationMethod
) -> sitk.Euler3DTransform:
    """Scans cover different lengths of the body, which is too far for a gradient to find."""
    ours, theirs = (image.GetOrigin() + _half_extent(image) for image in (fixed, moving))
    shorter, longer = sorted(float(_half_extent(image)[2]) for image in (fixed, moving))
    reach = int((longer + shorter - 2 * _LEAST_OVERLAP * shorter) / _COARSE_MM / 2)

    def at(steps: int) -> sitk.Euler3DTransform:
        shift = theirs - ours + [0, 0, 2 * _COARSE_MM * steps]
        return sitk.Euler3DTransform(ours.tolist(), 0, 0, 0, shift.tolist())

    def mismatch(transform: sitk.Euler3DTransform) -> float:
        method.SetInitialTransform(transform)
        return float(method.MetricEvaluate(fixed, moving))

    return min(map(at, range(-reach, reach + 1)), key=mismatch)
