import numpy as np
import pytest

import SegmentationCore as core
from SegmentationCore.errors import Problems
from SegmentationCore.images.pairing import pair
from SegmentationCore.images.sources import find_sources
from SegmentationCore.outputs import write_result
from Testing.helpers import blocks, write, write_series


def tree(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / f"{name}.nii.gz").touch()
    return root


def pairs(images, labels, root):
    problems = Problems()
    found = pair(find_sources(images), find_sources(labels, role="labels"), problems, noun="scan")
    problems.refuse_if_any()
    return {
        name: each.path.relative_to(root).as_posix().removesuffix(".nii.gz")
        for name, each in found.items()
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["a/image", "a/mask", "b/image", "b/mask"], {"a": "a/mask", "b": "b/mask"}),
        (["p1/p1_t2", "p1/p1_seg", "p2/p2_t2"], {"p1_t2": "p1/p1_seg"}),
        (["c1_0000", "c1_seg", "c2_0000"], {"c1_0000": "c1_seg"}),
        (["a/t1", "a/t2", "a/t1_gt"], {"a_t1": "a/t1_gt"}),
        (["a/ct", "a/ct_seg"], {"a": "a/ct_seg"}),
        (
            ["x/images/al", "x/images/bo", "x/labels/al", "x/labels/bo"],
            {"x_al": "x/labels/al", "x_bo": "x/labels/bo"},
        ),
        (["a/imaging", "a/segmentation"], {"a": "a/segmentation"}),
        (
            ["s 1/ct", "s 1/segmentations/liver", "s 1/segmentations/spleen"],
            {"s 1": "s 1/segmentations"},
        ),
        (
            ["images/é.1_0000", "labels/E\u0301.1_seg", "images/b", "labels/b_GT"],
            {"é.1_0000": "labels/E\u0301.1_seg", "b": "labels/b_GT"},
        ),
        (["a/t1", "a/t1_gt", "b/t1", "b/t1_gt"], {"a": "a/t1_gt", "b": "b/t1_gt"}),
        (
            ["x/images/c1", "x/images/c2", "x/labels/c1", "x/labels/c2"],
            {"x_c1": "x/labels/c1", "x_c2": "x/labels/c2"},
        ),
    ],
)
def test_scans_and_labels_in_one_tree(tmp_path, files, expected):
    tree(tmp_path, *files, "a/._image", "__MACOSX/a/image")
    (tmp_path / ".DS_Store").touch()
    assert pairs(tmp_path, tmp_path, tmp_path) == expected


def test_labels_that_are_named_in_several_ways_are_all_found(tmp_path):
    for names in (["p1/mask", "p2/p2_seg", "p3/p3"], ["p1", "p2_gt", "p3_seg"]):
        root = tree(tmp_path / str(len(names[0])), *names)
        assert len(find_sources(root, role="labels")) == 3


def test_dicom_hides_only_what_lies_with_it(tmp_path):
    tree(tmp_path, "site/p1/ct", "site/p2/mask")
    write_series(tmp_path / "site" / "p2" / "DICOM", blocks(1))
    assert [source.name for source in find_sources(tmp_path)] == ["site_p1", "site_p2"]
    assert pairs(tmp_path, tmp_path, tmp_path) == {"site_p2": "site/p2/mask"}


def test_the_truth_beside_a_prediction_is_not_scored_against_itself(tmp_path):
    write(tmp_path / "p1" / "pred.nii.gz", blocks(1, 0, 2))
    write(tmp_path / "p1" / "mask.nii.gz", blocks(1, 2))
    assert core.evaluate(predictions=tmp_path, labels=tmp_path).mean.dice == 0.5


def test_files_of_one_name_in_a_list_are_named_after_their_folders(tmp_path):
    files = sorted(tree(tmp_path, "a/image", "b/image", "c/t2", "d/t2").rglob("*.gz"))
    assert [source.name for source in find_sources(files)] == ["a", "b", "c_t2", "d_t2"]


def test_results_and_loops_below_the_folder_are_no_cases(tmp_path):
    tree(tmp_path, "a/image")
    for folder in ("a", "results"):
        write_result(tmp_path / folder / "a.nii.gz", b"")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [source.name for source in find_sources(tmp_path)] == ["a"]


def test_one_file_for_each_structure_is_matched_by_name(tmp_path):
    write(tmp_path / "case" / "Spleen.nii.gz", blocks(0, 255))
    write(tmp_path / "case" / "kidney_left.nii.gz", blocks(1))
    write(tmp_path / "case" / "liver.nii.gz", blocks())
    predicted = {"case": blocks(7, 1, names={1: "spleen", 2: "liver", 7: "left kidney"})}
    for labels in (tmp_path, tmp_path / "case"):
        scores = core.evaluate(predictions=predicted, labels=labels)
        assert {name: s.dice for name, s in scores.labels.items()} == {
            "spleen": 1,
            "left kidney": 1,
        }
    write(tmp_path / "case" / "liver.nii.gz", blocks(1))
    with pytest.raises(core.InputError, match="overlap"):
        core.evaluate(predictions=predicted, labels=tmp_path)


def test_masks_of_1_and_of_255_are_one_structure():
    predicted = {name: blocks(1, names={1: "liver"}) for name in "ab"}
    labels = {"a": blocks(1), "b": blocks(255).with_voxels(blocks(255).voxels.astype(np.float32))}
    scores = core.evaluate(predictions=predicted, labels=labels)
    assert {name: (s.dice, s.cases) for name, s in scores.labels.items()} == {"liver": (1, 2)}
