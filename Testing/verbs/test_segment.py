import csv
import os
import shutil
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import torch

import SegmentationCore as core
from SegmentationCore.images.itk import from_simpleitk
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.inference.segmenter import Segmenter
from Testing.helpers import ORIENTATIONS, dice, write, write_series

SCAN, LABELS = phantom("ct", 30)


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def rows(folder):
    with (folder / "cases.csv").open(encoding="utf-8", newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def test_results_are_on_each_inputs_own_grid(adapted, tmp_path):
    turned = ORIENTATIONS[43].reorient(SCAN)
    scans = {"upright": SCAN, "turned": turned}
    core.segment(model=adapted.model, images=scans, out=tmp_path, translated=True)
    upright, result, translation = (
        from_simpleitk(sitk.ReadImage(tmp_path / f"{name}.nii.gz"), "")
        for name in ("upright", "turned", "translated/turned")
    )
    assert np.allclose(result.affine, turned.affine)
    assert np.allclose(translation.affine, turned.affine)
    assert np.array_equal(result.voxels, ORIENTATIONS[43].apply(upright.voxels))
    assert dice(upright.voxels == 2, LABELS.voxels == 2) > 0.8

    # In the CT, the spleen is no brighter than the liver. In the MRI it is.
    liver, spleen = (translation.voxels[result.voxels == value].mean() for value in (1, 4))
    assert spleen > 1.4 * liver
    row = rows(tmp_path)["upright"]
    assert row["status"] == "ok"
    assert float(row["liver_ml"]) == pytest.approx((upright.voxels == 1).sum() * 0.025, abs=0.01)


def test_a_bad_case_is_recorded_and_the_others_finish(adapted, tmp_path):
    scans = {"bad": phantom("mr", 1)[0], "good": SCAN}
    result = core.segment(model=adapted.model, images=scans, out=tmp_path)
    assert [case.name for case in result.failed] == ["bad"]
    assert "not CT" in rows(tmp_path)["bad"]["error"]
    assert [path.name for path in tmp_path.glob("*.nii.gz")] == ["good.nii.gz"]


def test_the_source_modality_still_goes_through_the_source_encoder(pretrained, adapted):
    source, later = (
        core.segment(model=model, images=phantom("mr", 30)[0], modality="mr").cases["case_1"]
        for model in (pretrained.model, adapted.model)
    )
    assert np.array_equal(source.labels.voxels, later.labels.voxels)


def test_a_rerun_refreshes_only_its_own_unedited_results(adapted, tmp_path):
    first, second = (write(tmp_path / patient / "image.nii.gz", SCAN) for patient in "ab")
    options = {"model": adapted.model, "out": tmp_path / "out"}
    core.segment(**options, images=first)
    result = core.segment(**options, images=first).cases["image"].path
    with pytest.raises(core.InputError, match="--overwrite"):
        core.segment(**options, images=second)

    edited = write(result, LABELS).read_bytes()
    with pytest.raises(core.InputError, match="--overwrite"):
        core.segment(**options, images=first)
    assert result.read_bytes() == edited
    core.segment(**options, images=first, overwrite=True)
    assert result.read_bytes() != edited

    core.segment(**options, images={"another": SCAN})
    assert list(rows(tmp_path / "out")) == ["image", "another"]


def test_scans_are_never_replaced_by_their_labels(adapted, phantoms, tmp_path):
    shutil.copytree(phantoms / "ct" / "images", scans := tmp_path / "scans")
    with pytest.raises(core.InputError, match="one of this run's inputs"):
        core.segment(model=adapted.model, images=scans, out=scans, overwrite=True)


def test_names_stay_text(adapted, tmp_path):
    core.segment(model=adapted.model, images={"=a&lt;": SCAN}, out=tmp_path)
    assert list(rows(tmp_path)) == ["'=a&lt;"]
    assert "<h3>=a&amp;lt;</h3>" in (tmp_path / "report.html").read_text()


def test_another_image_in_memory_does_not_replace_a_result(adapted, tmp_path):
    for _ in range(2):
        core.segment(model=adapted.model, images=SCAN, out=tmp_path)
    with pytest.raises(core.InputError, match="--overwrite"):
        core.segment(model=adapted.model, images=phantom("ct", 31)[0], out=tmp_path)


def test_a_failed_case_points_out_its_stale_result(adapted, tmp_path):
    options = {"model": adapted.model, "images": write(tmp_path / "a.nii.gz", SCAN)}
    core.segment(**options, out=tmp_path / "out")
    options["images"].write_bytes(b"")
    with pytest.raises(core.InputError, match="from an earlier run"):
        core.segment(**options, out=tmp_path / "out")
    assert rows(tmp_path / "out")["a"]["status"] == "failed"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_unicode(adapted, tmp_path):
    scan = write(tmp_path / os.fsdecode(b"M\xfcller.nii.gz"), SCAN)
    for _ in range(2):
        assert not core.segment(model=adapted.model, images=scan, out=tmp_path / "out").failed


def test_a_rerun_does_only_what_is_missing_or_out_of_date(pretrained, adapted, tmp_path):
    for name in "abcd":
        write(tmp_path / "scans" / f"{name}.nii.gz", SCAN)
    out = tmp_path / "out"

    def redone(model=adapted.model):
        before = {path: path.stat().st_ino for path in out.glob("*.gz")}
        # Holding the old files keeps their inodes from being used again.
        with ExitStack() as stack:
            for path in before:
                stack.enter_context(path.open())
            core.segment(model=model, images=tmp_path / "scans", out=out, modality="ct")
            return {
                path.name[0] for path in out.glob("*.gz") if before.get(path) != path.stat().st_ino
            }

    assert redone() == set("abcd")
    table, report = rows(out), (out / "report.html").read_text()
    assert (redone(), rows(out), (out / "report.html").read_text()) == (set(), table, report)
    (out / "a.nii.gz").unlink()
    write(tmp_path / "scans" / "b.nii.gz", phantom("ct", 31)[0])
    assert redone() == set("ab")
    assert redone(pretrained.model) == set("abcd")


@pytest.mark.parametrize("kind", ["even", "uneven", "tilted"])
def test_dicom_seg_references_the_series_and_lies_on_its_slices(adapted, tmp_path, kind):
    slices = [*range(0, 10, 2), *range(10, 60)] if kind == "uneven" else range(60)
    scan = replace(SCAN, affine=SCAN.affine + np.diag([0, 0.6 * (kind == "tilted"), 0], 1))
    folder = write_series(tmp_path / "case", scan, slices=slices, SeriesDescription="Venous")
    options = {"model": adapted.model, "images": folder}
    (case,) = core.segment(**options).cases.values()
    core.segment(**options, out=tmp_path / "out", format="dicom-seg")
    assert rows(tmp_path / "out")["case"]["series"] == "1 Venous"

    seg = pydicom.dcmread(tmp_path / "out" / "case.dcm")
    sources = {header.SOPInstanceUID: header for header in map(pydicom.dcmread, folder.iterdir())}
    assert [s.SegmentLabel for s in seg.SegmentSequence] == list(case.labels.names.values())
    (kidney,) = seg.SegmentSequence[1].SegmentedPropertyTypeCodeSequence
    assert kidney.SegmentedPropertyTypeModifierCodeSequence[0].CodeMeaning == "Right"
    assert seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices == 4
    found = np.zeros_like(case.labels.voxels)
    for frame, mask in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        uid = frame.DerivationImageSequence[0].SourceImageSequence[0].ReferencedSOPInstanceUID
        assert (
            frame.PlanePositionSequence[0].ImagePositionPatient == sources[uid].ImagePositionPatient
        )
        number = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        found[int(uid.rpartition(".")[2])][mask > 0] = number
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == sources[uid].SeriesInstanceUID
    assert np.array_equal(found[slices], case.labels.voxels[slices])
    assert dice(found == 2, LABELS.voxels == 2) > 0.75


def test_itk_cannot_misplace_the_result_of_a_tilted_gantry(adapted, tmp_path):
    scan = replace(SCAN, affine=SCAN.affine + np.diag([0, 0.6, 0], 1))
    options = {
        "model": adapted.model,
        "images": write_series(tmp_path / "a", scan),
        "out": tmp_path,
    }
    nifti, nrrd = (core.segment(**options, format=f).cases["a"].path for f in ("auto", "seg.nrrd"))
    assert np.allclose(nibabel.load(nifti).affine, scan.affine, atol=1e-4)
    assert np.allclose(from_simpleitk(sitk.ReadImage(nrrd), "").affine, scan.affine, atol=1e-4)
    with pytest.raises(RuntimeError, match="orthonormal"):
        sitk.ReadImage(nifti)


def test_cases_segmented_at_once_are_as_they_are_alone(adapted, two_threads):
    scans = {str(seed): phantom("ct", seed)[0] for seed in (30, 31, 32)}
    together = core.segment(model=adapted.model, images=scans).cases
    assert (list(together), torch.get_num_threads()) == (list(scans), 2)
    for name, scan in scans.items():
        alone = core.segment(model=adapted.model, images={name: scan}).cases[name]
        assert np.array_equal(together[name].labels.voxels, alone.labels.voxels)


def test_a_case_that_runs_out_of_memory_beside_another_is_done_alone(
    adapted, monkeypatch, two_threads
):
    def cramped(segmenter, volume):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        return roomy(segmenter, volume)

    roomy = Segmenter.predict
    monkeypatch.setattr(Segmenter, "predict", cramped)
    cases = core.segment(model=adapted.model, images=[SCAN, SCAN]).cases
    assert [case.status for case in cases.values()] == ["ok", "ok"]
