import shutil
from dataclasses import replace

import numpy as np
import pydicom
import pytest

from SegmentationCore import Image, InputError
from SegmentationCore.images.reading import read_scan
from SegmentationCore.images.sources import find_sources
from Testing.helpers import ORIENTATIONS, write_series

# Each slice's value tells its height.
RAMP = Image(
    np.arange(-500, 100, 20)[:, None, None] + np.eye(8, dtype=int), np.diag([-2, -2, 2.5, 1])
)
CORONAL = next(o for o in ORIENTATIONS if o.order == (1, 0, 2)).reorient(RAMP)


@pytest.fixture
def study(tmp_path):
    root = tmp_path / "archive" / "Müller 1" / "study"
    write_series(
        root / "a", RAMP, slices=[0], series=1, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]
    )
    write_series(root / "b", RAMP, slices=range(12), series=2, SeriesDescription="Arterial thin")
    write_series(root / "b", RAMP, slices=range(0, 30, 2), series=3, SeriesDescription="Venous 5")
    write_series(root / "c", RAMP, series=4, SeriesDescription="Venous thin")
    write_series(root / "d", CORONAL, series=5, ImageType=["DERIVED", "SECONDARY"])
    write_series(root / "report", RAMP, slices=[0], series=6, Modality="SR")
    return root


def test_a_study_is_one_case_of_its_longest_and_thinnest_axial_series(study):
    (case,) = find_sources(study.parents[1], modality="ct")
    assert (case.name, case.series) == ("Müller 1_study", "4 Venous thin (of 4 series)")
    assert np.array_equal(read_scan(case, "ct").voxels, RAMP.voxels)


@pytest.mark.parametrize(("wanted", "slices"), [("3", 15), ("ARTERIAL", 12), ("venous", 30)])
def test_the_choice_can_be_overridden_and_the_name_stays(study, wanted, slices):
    (case,) = find_sources(study.parents[1], modality="ct", series=wanted)
    assert (case.name, len(read_scan(case, "ct").voxels)) == ("Müller 1_study", slices)


def test_a_series_that_is_not_there_is_refused_with_those_that_are(study):
    with pytest.raises(InputError, match=r"no series 'delayed'.*2 Arterial thin"):
        find_sources(study, series="delayed")[0].load()


def test_patients_in_one_folder_get_names_that_others_do_not_change(tmp_path):
    for patient in ("P1", "P2"):
        write_series(tmp_path, RAMP, slices=range(3), patient=patient)
    names = {case.name for case in find_sources(tmp_path)}
    write_series(tmp_path, RAMP, slices=range(3), patient="P0")
    assert len(names) == 2
    assert names < {case.name for case in find_sources(tmp_path)}


def test_two_copies_of_a_study_are_two_cases(tmp_path):
    shutil.copytree(write_series(tmp_path / "a", RAMP, slices=range(3)), tmp_path / "b")
    assert [case.name for case in find_sources(tmp_path)] == ["a", "b"]


def test_uneven_spacing_puts_every_slice_at_its_true_height(tmp_path):
    write_series(tmp_path, RAMP, slices=[0, 2, 4, 6, *range(7, 20), 23, 26, 29])
    scan = read_scan(find_sources(tmp_path)[0], "ct")
    assert np.allclose(scan.affine, RAMP.affine)
    assert np.allclose(scan.voxels, RAMP.voxels, atol=0.01)


@pytest.mark.parametrize("lost", [[1], [5], [5, 7], [28]])
def test_a_lost_slice_is_not_taken_for_uneven_spacing(tmp_path, lost):
    for file in write_series(tmp_path, RAMP).iterdir():
        if pydicom.dcmread(file).InstanceNumber - 1 in lost:
            file.unlink()
    with pytest.raises(InputError, match="missing slice"):
        find_sources(tmp_path)[0].load()


@pytest.mark.parametrize("kept", [140, 700, 1500])
def test_an_end_slice_that_is_cut_short_fails_only_its_own_case(tmp_path, kept):
    write_series(tmp_path / "good", RAMP, slices=range(3), patient="P2")
    last = min(
        write_series(tmp_path / "bad", RAMP, slices=range(3)).iterdir(),
        key=lambda file: -pydicom.dcmread(file).InstanceNumber,
    )
    last.write_bytes(last.read_bytes()[:kept])
    bad, good = find_sources(tmp_path)
    assert len(good.load().voxels) == 3
    with pytest.raises(InputError, match=last.name):
        bad.load()


def test_a_tilted_gantry_keeps_its_shear(tmp_path):
    tilted = replace(RAMP, affine=RAMP.affine + np.diag([0, 0.7, 0], 1))
    assert np.allclose(find_sources(write_series(tmp_path, tilted))[0].load().affine, tilted.affine)


def test_slices_keep_values_beyond_16_bits_and_fractions(tmp_path):
    slopes = [1, 100, 0.25]
    for z, slope in enumerate(slopes):
        write_series(tmp_path / str(z), RAMP, slices=[z], RescaleSlope=slope)
    (source,) = find_sources(tmp_path)
    assert np.array_equal(source.read().voxels, RAMP.voxels[:3] * np.reshape(slopes, (3, 1, 1)))
