"""Real scans, as they are and made worse, with the starter models."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import SegmentationCore as core
from SegmentationCore.geometry.orientation import canonical
from SegmentationCore.images.sources import find_sources
from Testing.helpers import dice

OTHER_MODELS_VALUES = {5: "liver", 2: "right_kidney", 3: "left_kidney", 1: "spleen"}


def segmented(images, modality="ct"):
    model = "echo-camus" if modality == "echo" else "abdomen-mr"
    (case,) = core.segment(model=model, images=images, modality=modality).cases.values()
    return case


@pytest.fixture(scope="module")
def ct(data):
    scan = canonical(find_sources(data / "awkward" / "ct_full_range" / "image.nii.gz")[0].load())
    return scan.with_voxels(scan.voxels.astype(np.float32))


@pytest.fixture(scope="module")
def plain(ct):
    return segmented(ct).labels.voxels


def padded(voxels):
    return np.where(voxels < -950, -3024, voxels)


def not_finite(voxels):
    voxels.flat[::9973], voxels.flat[5::9973], voxels.flat[7::9973] = np.nan, np.inf, -np.inf
    return voxels


def metal(voxels):
    _, rows, columns = voxels.shape
    spine = np.s_[:, rows * 7 // 10 : rows * 7 // 10 + 3, columns // 2 - 6 : columns // 2 + 6]
    voxels[spine] = 30000
    return voxels


@pytest.mark.parametrize("spoil", [padded, not_finite, metal])
def test_odd_values_hardly_change_the_result(ct, plain, spoil):
    found = segmented(ct.with_voxels(spoil(ct.voxels.copy()))).labels.voxels
    assert min(dice(found == value, plain == value) for value in (1, 2, 3, 4)) > 0.95


def test_a_table_and_arms_hardly_change_the_result(ct, plain):
    voxels = np.pad(ct.voxels, ((0, 0), (0, 12), (30, 30)), constant_values=-1000)
    voxels[:, -6:-3] = 300
    y, x = np.ogrid[: voxels.shape[1], : voxels.shape[2]]
    for middle in (16, voxels.shape[2] - 16):
        distance = np.hypot(y - voxels.shape[1] // 2, x - middle)
        voxels[:, distance < 14], voxels[:, distance < 11], voxels[:, distance < 3] = -90, 55, 900
    found = segmented(ct.with_voxels(voxels)).labels.voxels[:, :-12, 30:-30]
    assert min(dice(found == value, plain == value) for value in (1, 2, 3, 4)) > 0.9


def test_a_very_large_patient_keeps_every_organ(ct, plain):
    found = segmented(replace(ct, affine=ct.affine @ np.diag([1.35, 1.35, 1, 1]))).labels.voxels
    assert min(dice(found == value, plain == value) for value in (1, 2, 3, 4)) > 0.85


def test_a_scan_as_long_as_a_body_gives_the_same_organs(data):
    scan = canonical(find_sources(data / "abdomen" / "ct_test" / "images")[0].load())
    pelvis = scan.voxels[: len(scan.voxels) // 3]
    longer = np.concatenate([pelvis[::-1], pelvis] * 2 + [pelvis[::-1], scan.voxels])
    usual, found = (segmented(scan.with_voxels(v)).labels.voxels for v in (scan.voxels, longer))
    usual = np.pad(usual, ((5 * len(pelvis), 0), (0, 0), (0, 0)))
    assert min(dice(found == value, usual == value) for value in (1, 2, 3, 4)) > 0.9


@pytest.mark.parametrize(
    "path",
    ["echo/hmcqu/images", "awkward/camus_native/patient0001_4CH_half_sequence.nii.gz"],
)
def test_echo_is_refused_by_a_model_for_volumes(data, path):
    with pytest.raises(core.InputError, match="give an echo model"):
        segmented(data / path, "mr")


def test_a_prone_scan_gives_the_same_labels(ct, plain):
    turned = ct.affine @ np.diag([-1, -1, 1, 1])
    prone = core.Image(ct.voxels[:, ::-1, ::-1], turned)
    assert np.array_equal(segmented(prone).labels.voxels[:, ::-1, ::-1], plain)


def test_an_oblique_slab_says_that_it_cuts_the_organs(ct):
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("xy", [12, 8], degrees=True).as_matrix()
    assert "liver: cut off by the scan" in segmented(replace(ct, affine=tilt @ ct.affine)).flags


@pytest.mark.parametrize(
    ("folder", "modality"), [("ct_full_range", "ct"), ("mr_other_sequence", "mr")]
)
def test_the_liver_agrees_with_another_models(data, folder, modality):
    folder = data / "awkward" / folder
    scores = core.evaluate(
        predictions=segmented(folder / "image.nii.gz", modality).labels,
        labels=folder / "model_labels.nii.gz",
        label_map={5: "liver"},
    )
    assert scores.mean.dice > 0.8


def test_a_prostate_scan_has_no_abdominal_organs(data):
    case = segmented(data / "awkward" / "mr_oblique" / "dicom", "mr")
    assert not case.labels.voxels.any()
    assert [flag.split(": ")[1][:9] for flag in case.flags] == ["not found"] * 4


@pytest.mark.parametrize(
    ("axes", "flags"),
    [((), []), ((1,), ["seems to be shown mirrored"]), ((0,), ["seems to be shown upside down"])],
)
def test_echo_that_is_shown_another_way_round_is_flagged(data, axes, flags):
    frame = find_sources(data / "awkward" / "camus_native", modality="echo")[0].load().voxels
    found = segmented(np.flip(frame, axes), "echo").flags
    assert [flag for flag in found if flag.startswith("seems")] == flags


def test_a_site_that_shows_echo_apex_down_is_not_adapted_to(data, tmp_path):
    sources = find_sources(data / "echo" / "camus_4ch_adapt" / "images", modality="echo")[:4]
    with pytest.raises(core.InputError, match="upside down"):
        core.adapt(
            model="echo-camus",
            images=[source.load().voxels[::-1] for source in sources],
            modality="echo",
            out=tmp_path / "model.safetensors",
        )
