import json

import numpy as np
import pytest

from SegmentationCore import InputError
from SegmentationCore.images.sources import find_sources
from Testing.helpers import blocks, cine, write, write_hmc_qu


def data_set(root, description, scans, labels):
    (root / "dataset.json").write_text(json.dumps(description), encoding="utf-8-sig")
    for folder, names in (("imagesTr", scans), ("labelsTr", labels)):
        for name in names:
            write(root / folder / f"{name}.nii.gz", blocks(1, 2))
    return root


def names(path, **options):
    return [source.name for source in find_sources(path, **options)]


@pytest.mark.parametrize(
    ("description", "scan"),
    [
        ({"channel_names": {"0": "CT"}, "labels": {"background": 0, "a": 1, "b": 2}}, "c_1_0000"),
        ({"labels": {"background": 0, "a": [1], "both": [1, 2], "b": "2"}}, "c_1_0000"),
        ({"modality": {"0": "CT"}, "labels": {"0": "background", "1": "a", "2": "b"}}, "c_1"),
    ],
    ids=["nnU-Net", "regions", "Decathlon"],
)
def test_a_data_set_gives_its_cases_and_label_names(tmp_path, description, scan):
    root = data_set(tmp_path, description, [scan, f"._{scan}"], ["c_1"])
    assert names(root) == names(root / "imagesTr") == ["c_1"]
    for path in (root, root / "labelsTr", root / "labelsTr" / "c_1.nii.gz"):
        assert find_sources(path, role="labels")[0].load().names == {1: "a", 2: "b"}


def test_amos_is_divided_by_modality(tmp_path):
    cases = ["amos_0001", "amos_0500", "amos_0507"]
    root = data_set(tmp_path, {"labels": {"1": "spleen"}}, cases, cases)
    for role in ("scans", "labels"):
        assert names(root, role=role, modality="ct") == cases[:2]
        assert names(root, role=role, modality="mr") == cases[2:]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ({"channel_names": {"0": "T2", "1": "ADC"}}, "several channels"),
        ({"labels": {"a": 1, "ignore": 2}}, "'ignore' label"),
        ({"labels": 3}, "not a data set's description"),
    ],
)
def test_what_cannot_be_learned_from_is_refused(tmp_path, description, cause):
    with pytest.raises(InputError, match=cause):
        find_sources(data_set(tmp_path, description, ["c_0000"], ["c"]))


def test_camus_from_its_top_folder(tmp_path):
    for name in ("patient0001_4CH_ED", "patient0001_4CH_ED_gt"):
        write(tmp_path / "database_nifti" / "patient0001" / f"{name}.nii.gz", blocks(1))
    assert names(tmp_path, modality="echo") == ["patient0001_4CH_ED"]
    assert names(tmp_path, role="labels", modality="echo") == ["patient0001_4CH_ED_gt"]


def test_hmc_qu_videos_are_cut_to_their_masks(tmp_path):
    write_hmc_qu(tmp_path, {"ES0001 _4CH_1": 50, "ES0002_4CH": None}, first=3, count=4)
    (scan,), (masks,) = (
        find_sources(tmp_path, role=role, modality="echo") for role in ("scans", "labels")
    )
    assert scan.name == masks.name == "ES0001 _4CH_1"
    frames, _ = cine(seed=50)
    assert np.array_equal(scan.load().voxels, frames[2:6])
    assert len(masks.load().voxels) == 4
