import shutil

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import slicerio
from pydicom.data import get_testdata_file

from SegmentationCore import Image, InputError
from SegmentationCore.geometry.alignment import lies_on, on_grid_of, same_grid
from SegmentationCore.images.itk import from_simpleitk, to_simpleitk
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.sources import find_sources
from Testing.helpers import ORIENTATIONS, blocks, write

SCAN = ORIENTATIONS[21].reorient(phantom("ct", 1)[0])


def only(images):
    (source,) = find_sources(images)
    return source


def assert_same(one, other):
    assert np.array_equal(one.voxels, other.voxels)
    assert np.allclose(one.affine, other.affine, atol=1e-3)


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_every_format_gives_the_same_image(tmp_path, suffix):
    sitk.WriteImage(to_simpleitk(SCAN), tmp_path / f"my scan 1.2{suffix}")
    (tmp_path / f"._my scan{suffix}").write_text("a Finder leftover")
    assert only(tmp_path).name == "my scan 1.2"
    assert_same(read_scan(only(tmp_path), "ct"), SCAN)


def test_images_in_memory():
    for image in (SCAN, to_simpleitk(SCAN), nibabel.Nifti1Image(SCAN.voxels.T, SCAN.affine)):
        assert_same(read_scan(only(image), "ct"), SCAN)
    with pytest.raises(InputError, match="no geometry"):
        find_sources(SCAN.voxels)


@pytest.mark.parametrize(("qform", "sform"), [(1, 1), (1, 2), (2, 1), (2, 2), (0, 2), (1, 0)])
def test_transforms_that_disagree_are_settled_as_itk_does(tmp_path, qform, sform):
    nifti = nibabel.Nifti1Image(SCAN.voxels.T, None)
    nifti.set_qform(SCAN.affine, qform)
    nifti.set_sform(np.diag([-1, 1, 1, 1]) @ SCAN.affine, sform)
    nibabel.save(nifti, path := tmp_path / "scan.nii")
    assert_same(only(path).load(), from_simpleitk(sitk.ReadImage(path), ""))


def test_metres_scaling_byte_order_and_a_fourth_axis(tmp_path):
    header = nibabel.Nifti1Header(endianness=">")
    header.set_data_dtype(np.int16)
    header.set_xyzt_units("meter")
    metres = np.diag([1e-3, 1e-3, 1e-3, 1]) @ SCAN.affine
    nibabel.save(
        nibabel.Nifti1Image(SCAN.voxels.T[..., None] + 0.25, metres, header), tmp_path / "a.nii"
    )
    image = read_scan(only(tmp_path), "ct")
    assert np.allclose(image.voxels, SCAN.voxels + 0.25, atol=0.05)
    assert np.allclose(image.affine, SCAN.affine, atol=1e-3)


def test_written_labels_are_read_back_by_others(tmp_path):
    labels = ORIENTATIONS[30].reorient(blocks(3, 300, names={3: "liver", 300: "left kidney"}))
    for name in ("a.nii.gz", "a.seg.nrrd"):
        path = write(tmp_path / name, labels)
        assert_same(from_simpleitk(sitk.ReadImage(path), ""), labels)
        assert only(path).load().names == labels.names
    segments = slicerio.read_segmentation(str(path))["segments"]
    assert {segment["labelValue"]: segment["name"] for segment in segments} == labels.names


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.6])
def test_files_cut_short_are_refused(tmp_path, suffix, kept):
    sitk.WriteImage(to_simpleitk(SCAN), path := tmp_path / f"scan{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=r"scan\..* is cut short"):
        read_scan(only(path), "ct")


@pytest.mark.parametrize(
    ("image", "modality", "cause"),
    [
        (SCAN, "mr", "looks like CT"),
        (phantom("mr", 1)[0], "ct", "not CT in Hounsfield"),
        (SCAN.with_voxels(np.ones_like(SCAN.voxels)), "ct", "blank"),
        (SCAN.with_voxels(np.stack([SCAN.voxels] * 2)), "ct", "not a single 3D volume"),
        (Image(SCAN.voxels, SCAN.affine, kind="cine"), "ct", "not a single 3D volume"),
        (Image(SCAN.voxels, np.zeros((4, 4))), "ct", "no usable spacing"),
        (Image(SCAN.voxels, np.diag([1e3, 1e3, 1e3, 1])), "ct", "no patient"),
        (nibabel.Nifti1Image(SCAN.voxels, None), "ct", "no orientation"),
    ],
)
def test_what_is_no_such_scan_is_refused(image, modality, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(only(image), modality)


def test_labels_may_be_floats_but_not_a_scan():
    labels = blocks(1, 255)
    image, sizes = read_labels(only(labels.with_voxels(labels.voxels * np.float32(0.99999))))
    assert np.array_equal(image.voxels, labels.voxels)
    assert sizes == {1: 64, 255: 64}
    with pytest.raises(InputError, match="looks like a scan"):
        read_labels(only(SCAN))
    mri = phantom("mr", 1)[0]
    with pytest.raises(InputError, match="looks like a scan"):
        read_labels(only(mri.with_voxels((mri.voxels // 5).astype(np.uint8))))


def test_case_names_are_distinct_and_plain():
    with pytest.raises(InputError, match="shares the case name"):
        find_sources({"a": SCAN, "A": SCAN})
    with pytest.raises(InputError, match="is a path"):
        find_sources({"../a": SCAN})


def test_compressed_dicom_without_extensions(data):
    folder = data / "awkward" / "ct_dicom_jpeg2000"
    oracle = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))
    assert_same(read_scan(only(folder), "ct"), from_simpleitk(oracle, ""))


def test_oblique_dicom_shuffled_doubled_and_nested(data, tmp_path):
    folder = data / "awkward" / "mr_oblique"
    (nested := tmp_path / "patient" / "series").mkdir(parents=True)
    files = sorted((folder / "dicom").iterdir())
    for number, file in enumerate([*files[::2], *files[1::2], files[0]]):
        shutil.copy(file, nested / f"IM{number:02}")
    assert only(tmp_path).name == "patient_series"
    scan = read_scan(only(tmp_path), "mr")
    assert_same(scan, read_scan(only(folder / "same_series.mha"), "mr"))

    labels, sizes = read_labels(only(folder / "labels_on_another_grid.nii.gz"))
    assert lies_on(labels, scan)
    assert not same_grid(labels, scan)
    found_ml = np.count_nonzero(on_grid_of(labels, scan)) * scan.voxel_size
    assert found_ml == pytest.approx(sum(sizes.values()) * labels.voxel_size, rel=0.1)


@pytest.mark.parametrize(
    ("folder", "cause"),
    [("mr_dicom_missing_slice", "missing slice"), ("mr_dicom_three_volumes", "several volumes")],
)
def test_dicom_that_is_not_one_even_stack_is_refused(data, folder, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(only(data / "awkward" / folder), "mr")


def test_slicer_segmentations(data):
    folder = data / "awkward" / "slicer_nrrd"
    assert read_labels(only(folder / "Segmentation.seg.nrrd"))[0].names[5] == "right lung"
    with pytest.raises(InputError, match=r"overlap .*overlapping sphere"):
        read_labels(only(folder / "SegmentationOverlapping.seg.nrrd"))


@pytest.mark.parametrize(
    ("tag", "value", "cause"),
    [
        ("ImagePositionPatient", [0, 0], "malformed"),
        ("PixelSpacing", 1, "malformed"),
        ("NumberOfFrames", 20, "multi-frame"),
        ("ImagePositionPatient", [9, 0, 6], "unevenly placed"),
    ],
)
def test_dicom_with_one_odd_slice_is_refused(tmp_path, tag, value, cause):
    for number in range(4):
        header = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
        header.SOPInstanceUID, header.ImagePositionPatient = f"1.{number}", [0, 0, 3 * number]
        if number == 2:
            setattr(header, tag, value)
        header.save_as(tmp_path / f"{number}.dcm")
    with pytest.raises(InputError, match=cause):
        read_scan(only(tmp_path), "ct")


def test_nrrd_without_a_space_is_refused(tmp_path):
    header = b"NRRD0004\ntype: uint8\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n\n"
    (tmp_path / "a.nrrd").write_bytes(header + bytes(range(8)))
    with pytest.raises(InputError, match="no orientation"):
        read_scan(only(tmp_path), "mr")


def test_undefined_nifti_units_are_millimetres():
    nifti = nibabel.Nifti1Image(SCAN.voxels.T, SCAN.affine)
    nifti.header["xyzt_units"] = 255
    assert_same(only(nifti).load(), SCAN)


@pytest.mark.parametrize("shear", [1e-6, 1e-3, 0.3])
def test_a_sheared_sform_yields_to_another_qform_as_in_itk(tmp_path, shear):
    nifti = nibabel.Nifti1Image(np.zeros((4, 5, 6), np.int16), None)
    nifti.set_sform(np.eye(4) + np.diag([0, shear, 7], 1), 1)
    nifti.set_qform(np.eye(4), 1)
    nibabel.save(nifti, path := tmp_path / "scan.nii")
    assert_same(only(path).load(), from_simpleitk(sitk.ReadImage(path), ""))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("kind", "top", "slope", "intercept"),
    [
        ("i2", 4000, 1, -1024),
        ("u2", 33000, 1, -1024),
        ("u2", 65535, 1, -1024),
        ("i2", 32767, 1, 1),
        ("i2", 4000, 1, -0.5),
        ("u1", 255, 1.5686, -125),
        ("f4", 4000, 2, 0),
    ],
)
def test_scaled_values_are_nibabels(tmp_path, order, kind, top, slope, intercept):
    header = nibabel.Nifti1Header(endianness=order)
    stored = np.linspace(0, top, 60).reshape(3, 4, 5).astype(kind)
    nifti = nibabel.Nifti1Image(stored, np.eye(4), header, dtype=kind)
    nifti.header.set_slope_inter(slope, intercept)
    nibabel.save(nifti, path := tmp_path / "scan.nii.gz")
    expected = nibabel.load(path).get_fdata(dtype=np.float32).T
    assert expected.max() == pytest.approx(top * slope + intercept)
    assert np.allclose(only(path).read().voxels, expected, rtol=1e-6, atol=1e-4)
