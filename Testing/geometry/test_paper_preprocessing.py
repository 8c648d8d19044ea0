from dataclasses import replace

import numpy as np
import pytest
import torch
from msgspec import structs
from scipy.spatial.transform import Rotation

from SegmentationCore.geometry.bias_field import without_bias_field
from SegmentationCore.geometry.registration import registered
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.presets import resolve
from SegmentationCore.recipes.pretraining import source_grid
from SegmentationCore.settings import PretrainSettings
from Testing.helpers import ORIENTATIONS, dice

SCAN, LABELS = phantom("ct", 1)
PAPER = source_grid(resolve(PretrainSettings, "paper", {}))
COARSE = structs.replace(PAPER, spacing=(4, 4, 4))


def moved(image, degrees, shift):
    motion = np.eye(4)
    motion[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    motion[:3, 3] = shift
    return replace(image, affine=motion @ image.affine)


def round_trip(grid, labels):
    classes = grid.classes_from_native(labels.voxels).long()
    return grid.classes_to_native(torch.nn.functional.one_hot(classes, 5).permute(3, 0, 1, 2) * 1.0)


@pytest.mark.parametrize(
    ("degrees", "shift"), [((0, 0, 0), (300, -40, 900)), ((5, -6, 10), (0, 20, -50))]
)
def test_registration_finds_a_known_motion_in_a_longer_scan(degrees, shift):
    legs = SCAN.voxels[:1].repeat(40, axis=0)
    affine = SCAN.affine.copy()
    affine[2, 3] -= 40 * SCAN.spacing[0]
    longer = replace(SCAN, voxels=np.concatenate([legs, SCAN.voxels]), affine=affine)
    back = registered(moved(longer, degrees, shift), SCAN, "ct", PAPER.ct_window)
    assert np.abs(back.corners() - longer.corners()).max() < 5


def test_the_published_crop_is_216_by_240_by_320_at_1_mm():
    assert working_grid(SCAN, "ct", PAPER, SCAN).volume.shape == (216, 240, 320)


def test_without_a_template_the_crop_is_around_the_body_and_keeps_every_slice():
    aside = SCAN.with_voxels(np.pad(SCAN.voxels, ((0, 0), (80, 0), (0, 80)), constant_values=-1000))
    one, other = (working_grid(scan, "ct", COARSE).volume for scan in (SCAN, aside))
    assert one.shape == other.shape == (60, 64, 80)
    assert float(other.sum()) == pytest.approx(float(one.sum()), rel=0.02)


@pytest.mark.parametrize("orientation", ORIENTATIONS[::16])
def test_registration_and_the_crop_are_undone(orientation):
    def long(image, outside):
        voxels = np.pad(image.voxels, ((50, 0), (0, 0), (0, 0)), constant_values=outside)
        return orientation.reorient(moved(image.with_voxels(voxels), (0, 8, -10), (40, 0, 70)))

    labels, template = long(LABELS, 0), phantom("ct", 2)[0]
    grid = working_grid(long(SCAN, -1000), "ct", COARSE, template)
    back = round_trip(grid, labels)
    assert min(dice(back == value, labels.voxels == value) for value in (1, 2, 3, 4)) > 0.9
    assert grid.intensities_to_native(grid.volume).shape == labels.voxels.shape
    own = working_grid(template, "ct", COARSE, template).classes_from_native(
        phantom("ct", 2)[1].voxels
    )
    assert dice(grid.classes_from_native(labels.voxels).numpy() == 1, own.numpy() == 1) > 0.7


def test_n4_evens_out_shading():
    scan, labels = phantom("mr", 1)
    shaded = scan.with_voxels(scan.voxels * np.linspace(0.5, 1.5, scan.voxels.shape[2]))

    def kidney_ratio(image):
        right, left = (np.median(image.voxels[labels.voxels == value]) for value in (2, 3))
        return left / right

    before, after = (
        abs(np.log(kidney_ratio(each) / kidney_ratio(scan)))
        for each in (shaded, without_bias_field(shaded))
    )
    assert after < before / 2
