import numpy as np
import pytest
import SimpleITK as sitk
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from SegmentationCore import Image
from SegmentationCore.geometry import rescaling
from SegmentationCore.geometry.rescaling import Rescaler
from SegmentationCore.geometry.volume_grid import VolumeGrid
from SegmentationCore.images.itk import from_simpleitk, to_simpleitk
from SegmentationCore.images.phantoms import phantom
from Testing.helpers import ORIENTATIONS, SMALL_GRID, dice

SCAN, LABELS = phantom("ct", 1)


def one_hot(classes):
    return torch.nn.functional.one_hot(classes.long(), 5).permute(3, 0, 1, 2).float()


def test_all_48_orientations_give_one_volume_and_get_their_own_labels_back():
    reference = VolumeGrid(SCAN, "ct", SMALL_GRID)
    probabilities = one_hot(reference.classes_from_native(LABELS.voxels))
    expected = reference.classes_to_native(probabilities)
    assert len(ORIENTATIONS) == 48
    for orientation in ORIENTATIONS:
        grid = VolumeGrid(orientation.reorient(SCAN), "ct", SMALL_GRID)
        assert torch.equal(grid.volume, reference.volume)
        assert np.array_equal(grid.classes_to_native(probabilities), orientation.apply(expected))


@pytest.mark.parametrize("orientation", ORIENTATIONS[::7])
def test_reordering_axes_moves_nothing_in_space(orientation):
    back = sitk.DICOMOrient(to_simpleitk(orientation.reorient(LABELS)), "LPS")
    assert np.array_equal(sitk.GetArrayFromImage(back), LABELS.voxels)
    assert np.allclose(from_simpleitk(back, "").affine, LABELS.affine)


def test_the_liver_is_on_the_patients_right_at_low_x():
    classes = VolumeGrid(SCAN, "ct", SMALL_GRID).classes_from_native(LABELS.voxels)
    liver, spleen = (torch.nonzero(classes == value).float().mean(dim=0) for value in (1, 4))
    assert liver[2] < classes.shape[2] / 2 < spleen[2]


@given(
    spacing=st.tuples(*[st.floats(2.5, 7)] * 3),
    degrees=st.tuples(*[st.sampled_from([0, 0, -25, 10, 20])] * 3),
)
def test_any_grid_shows_the_body_upright_and_round_trips(spacing, degrees):
    def resampled(image, outside):
        size = [int(420 / step) for step in spacing]
        axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
        centre = image.corners().mean(axis=0)[:3] * [-1, -1, 1]
        origin = centre - axes @ ((np.array(size) - 1) / 2 * spacing)
        result = sitk.Resample(
            to_simpleitk(image),
            size,
            sitk.Transform(),
            sitk.sitkNearestNeighbor,
            origin.tolist(),
            spacing,
            axes.ravel().tolist(),
            outside,
        )
        return from_simpleitk(result, "")

    def liver_to_spleen(classes):
        liver, spleen = (torch.nonzero(classes == v).float().mean(dim=0) for v in (1, 4))
        return (spleen - liver).numpy() * SMALL_GRID.spacing

    labels = resampled(LABELS, 0).voxels
    grid = VolumeGrid(resampled(SCAN, -1000), "ct", SMALL_GRID)
    classes = grid.classes_from_native(labels)
    upright = VolumeGrid(SCAN, "ct", SMALL_GRID).classes_from_native(LABELS.voxels)
    assert liver_to_spleen(classes) == pytest.approx(liver_to_spleen(upright), abs=4)
    back = grid.classes_to_native(one_hot(classes))
    assert min(dice(back == value, labels == value) for value in (1, 2, 3, 4)) > 0.87


def test_a_ct_gives_the_same_volume_as_its_clipped_copy():
    clipped = SCAN.with_voxels(SCAN.voxels.clip(-125, 275))
    padded = SCAN.with_voxels(np.where(SCAN.voxels < -900, np.nan, SCAN.voxels))
    volumes = [VolumeGrid(each, "ct", SMALL_GRID).volume for each in (SCAN, clipped, padded)]
    assert torch.equal(volumes[0], volumes[1])
    assert torch.equal(volumes[0], volumes[2])


def test_mri_does_not_depend_on_the_scanners_units():
    scan = phantom("mr", 1)[0]
    one, other = (
        VolumeGrid(scan.with_voxels(scan.voxels * k), "mr", SMALL_GRID) for k in (1, 1e-3)
    )
    torch.testing.assert_close(one.volume, other.volume, atol=1e-4, rtol=0)


def test_a_large_off_centre_patient_is_not_cut():
    voxels = np.pad(SCAN.voxels, ((0, 0), (90, 0), (0, 70)), constant_values=-1000)
    large = Image(voxels, SCAN.affine @ np.diag([1.8, 1.8, 1, 1]))
    grid = VolumeGrid(large, "ct", SMALL_GRID)
    body_ml = np.clip((voxels + 125) / 400, 0, 1).sum() * large.voxel_size
    assert float(grid.volume.sum()) * SMALL_GRID.voxel_size == pytest.approx(body_ml, rel=0.02)


def test_slab_by_slab_argmax_equals_whole_volume_interpolation(monkeypatch):
    monkeypatch.setattr(rescaling, "_SLAB_VOXELS", 2000)
    scores = torch.rand(4, 5, 6, 7, generator=torch.Generator().manual_seed(0))
    rescaler = Rescaler((5, 6, 7), (3, 4, 2), (15, 24, 14), (1, 1, 1))
    found = rescaler.most_probable(scores)
    whole = torch.nn.functional.interpolate(scores[None], (15, 24, 14), mode="trilinear")[0]
    assert np.array_equal(found, whole.argmax(dim=0).numpy())
