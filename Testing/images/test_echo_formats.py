import io

import av
import numpy as np
import pydicom
import pytest
import scipy.io
import SimpleITK as sitk
from PIL import Image as Picture
from pydicom.data import get_testdata_file

from SegmentationCore import InputError, evaluate
from SegmentationCore.errors import Skipped
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.sources import find_sources
from SegmentationCore.outputs import write_result
from Testing.helpers import cine, write

FRAMES, LABELS = cine()
NAMES = {1: "cavity", 2: "wall", 3: "atrium"}


def only(path):
    (source,) = find_sources(path, modality="echo")
    return source


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", m) for m in ("L", "RGB", "RGBA", "P", "LA")] + [("a.JPG", "RGB")]
)
def test_pictures(tmp_path, name, mode):
    Picture.fromarray(FRAMES[0]).convert(mode).save(tmp_path / name, quality=98)
    image = read_scan(only(tmp_path), "echo")
    assert (image.kind, image.spacing_known) == ("frame", False)
    assert np.abs(image.voxels - FRAMES[:1].astype(int)).mean() < 1


def test_a_palette_of_label_colours_gives_its_indices(tmp_path):
    picture = Picture.fromarray(LABELS[0]).convert("P")
    picture.putpalette([0, 0, 0, 255, 0, 0, 0, 255, 0, 0, 0, 255])
    picture.save(tmp_path / "a.png")
    assert np.array_equal(read_labels(only(tmp_path), echo=True)[0].voxels[0], LABELS[0])
    picture.convert("RGB").save(tmp_path / "a.png")
    with pytest.raises(InputError, match="in colour"):
        read_labels(only(tmp_path), echo=True)


@pytest.mark.parametrize("name", ["a.avi", "a.mp4"])
def test_video(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("mpeg4", 25, width=160, height=128, bit_rate=10**7)
        for frame in FRAMES:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    image = read_scan(only(tmp_path), "echo")
    assert (image.kind, image.frame_ms) == ("cine", 40)
    assert np.abs(image.voxels - FRAMES.astype(int)).mean() < 3


@pytest.mark.parametrize("name", ["a.png", "a.avi", "a.mat", "a.npy", "a.dcm"])
@pytest.mark.parametrize("content", [b"", b"not an image" * 20])
def test_damaged_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_scan(only(tmp_path), "echo")


@pytest.mark.parametrize("voxels", [FRAMES[0], FRAMES[:1], FRAMES])
@pytest.mark.parametrize("name", ["a.mhd", "a.nii.gz"])
def test_headers_that_look_like_volumes(tmp_path, name, voxels):
    image = sitk.GetImageFromArray(voxels)
    image.SetSpacing((0.3, 0.15, 1.5)[: voxels.ndim])
    sitk.WriteImage(image, tmp_path / name)
    read = read_scan(only(tmp_path), "echo")
    assert np.array_equal(read.as_stored().voxels, voxels)
    assert read.voxel_size == pytest.approx(0.3 * 0.15 / 100)


def test_colour_dicom_with_its_spacing_and_rate():
    path = get_testdata_file("examples_ybr_color.dcm", download=False)
    image = read_scan(only(path), "echo")
    assert image.spacing[1:] == pytest.approx([0.5105, 0.5105], abs=1e-4)
    assert (image.frame_ms, len(image.doubts)) == (pytest.approx(33.333), 1)
    jpegs = pydicom.dcmread(path).PixelData
    first = Picture.open(io.BytesIO(jpegs[jpegs.index(b"\xff\xd8") :])).convert("L")
    assert (len(image.voxels), np.abs(image.voxels[0] - np.array(first, int)).mean() < 1) == (
        30,
        True,
    )
    assert (
        read_scan(only(get_testdata_file("examples_palette.dcm", download=False)), "echo").kind
        == "frame"
    )


@pytest.mark.parametrize(
    ("tag", "value", "kind"),
    [
        ("RegionSpatialFormat", 2, "M-mode"),
        ("RegionSpatialFormat", 3, "spectral Doppler"),
        ("RegionDataType", 2, "colour Doppler"),
        ("ImageType", ["ORIGINAL", "PRIMARY", "", "0011"], "colour Doppler"),
    ],
)
def test_doppler_and_m_mode_are_skipped(tmp_path, tag, value, kind):
    header = pydicom.dcmread(get_testdata_file("examples_ybr_color.dcm", download=False))
    setattr(header if tag == "ImageType" else header.SequenceOfUltrasoundRegions[0], tag, value)
    header.save_as(tmp_path / "IM1")
    with pytest.raises(Skipped, match=kind):
        read_scan(only(tmp_path), "echo")


def test_squeezed_matlab_masks_are_the_wall(tmp_path):
    write(
        tmp_path / "found" / "ES1 _4CH.nii.gz", without_geometry(LABELS, kind="cine", names=NAMES)
    )
    masks = (LABELS == 2).repeat(2, axis=1).astype(np.float32)
    scipy.io.savemat(path := tmp_path / "Mask_ES1 _4CH.mat", {"predicted": masks})
    scores = evaluate(predictions=tmp_path / "found", labels=path)
    assert (list(scores.labels), scores.mean.dice, scores.distance_unit) == (["wall"], 1, "px")
    scipy.io.savemat(path, {"predicted": masks[:5]})
    with pytest.raises(InputError, match="has 5 frames"):
        evaluate(predictions=tmp_path / "found", labels=path)


def test_a_mask_of_the_cavity_is_not_scored_as_the_wall():
    cases = {
        "predictions": without_geometry(LABELS[0], names=NAMES),
        "labels": without_geometry((LABELS[0] == 1) * 255),
    }
    with pytest.raises(InputError, match="255=1"):
        evaluate(**cases)
    assert evaluate(**cases, label_map="255=cavity").labels["cavity"].dice == 1


def test_camus_and_hmc_qu_as_distributed(data):
    folder = data / "awkward" / "camus_native"
    scans, labels = (
        find_sources(folder, role=role, modality="echo") for role in ("scans", "labels")
    )
    assert [f"{scan.name}_gt" for scan in scans] == [label.name for label in labels]
    assert [read_scan(scan, "echo").voxels.shape[0] for scan in scans] == [1, 20]
    assert evaluate(predictions=labels[0].path, labels=labels[0].path).distance_unit == "mm"
    masks, _ = read_labels(only(data / "awkward" / "hmcqu_native"), echo=True)
    first, _ = read_labels(only(data / "echo/hmcqu/labels/hmc_ES0001_00.png"), echo=True)
    assert np.array_equal(masks.voxels[:1] > 0, first.voxels > 0)


def test_a_folder_for_each_patient_as_in_camus(tmp_path):
    for name in ("p1/p1_ED", "p1/p1_ED_gt", "p2/p2_ED", "p2/p2_ED_gt", "results/p1_ED"):
        write(tmp_path / f"{name}.png", without_geometry(LABELS[0]))
    write_result(tmp_path / "results" / "p1_ED.png", b"")

    def names(role):
        return [source.name for source in find_sources(tmp_path, role=role, modality="echo")]

    assert (names("scans"), names("labels")) == (["p1_ED", "p2_ED"], ["p1_ED_gt", "p2_ED_gt"])
    write(tmp_path / "own.png", without_geometry(LABELS[0]))
    assert names("scans") == ["own"]
