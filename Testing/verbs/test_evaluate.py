import json
from dataclasses import replace

import numpy as np
import pytest

from SegmentationCore import InputError, evaluate, tables
from SegmentationCore.events import Notice
from Testing.helpers import ORIENTATIONS, blocks

NAMES = {1: "liver", 2: "spleen"}


def test_a_missed_organ_scores_zero_and_its_distances_are_null(tmp_path):
    result = evaluate(
        predictions={"a": blocks(1, 2), "b": blocks(1)},
        labels={"a": blocks(1, 2), "b": blocks(1, 2)},
        names="liver,spleen",
        json=tmp_path / "scores.json",
    )
    saved = json.loads((tmp_path / "scores.json").read_text())
    assert saved["mean"] == {"dice": 0.75, "assd": 0, "hd95": 0, "nsd": 0.75}
    assert saved["cases"]["b"]["spleen"]["assd"] is None
    assert saved["labels"]["spleen"]["undefined_distances"] == saved["undefined_distances"] == 1
    assert "b: spleen is missed" in tables.scores(result).notes[0]


def test_an_organ_that_is_never_predicted_stays_in_the_mean():
    assert evaluate(predictions=blocks(1), labels=blocks(1, 2)).mean.dice == 0.5
    assert evaluate(predictions=blocks(1, names=NAMES), labels=blocks(1, 2)).mean.dice == 0.5
    assert evaluate(predictions=blocks(), labels=blocks(1, 2)).mean.dice == 0


def test_an_unlabelled_organ_is_listed_and_scored_only_if_absent():
    cases = {"predictions": blocks(1, 2, names=NAMES), "labels": blocks(1)}
    unknown = evaluate(**cases)
    assert unknown.mean.dice == 1
    assert [(item.structure, item.predicted_size) for item in unknown.unscored] == [
        ("spleen", pytest.approx(0.64))
    ]
    assert evaluate(**cases, absent="spleen").mean.dice == 0.5


def test_names_come_before_values():
    labels = ORIENTATIONS[17].reorient(blocks(2, 1, names={2: "Liver", 1: "Spleen"}))
    assert evaluate(predictions=blocks(1, 2, names=NAMES), labels=labels).mean.dice == 1


@pytest.mark.parametrize("names", [None, NAMES])
@pytest.mark.parametrize("true", [(2, 1), (6, 1, 7)])
def test_another_numbering_is_refused_until_it_is_mapped(names, true):
    cases = {"predictions": blocks(1, 2, names=names), "labels": blocks(*true)}
    with pytest.raises(InputError, match="--label-map"):
        evaluate(**cases)
    mapped = evaluate(**cases, label_map=f"{true[0]}=1,{true[1]}=2")
    assert (mapped.mean.dice, len(mapped.labels)) == (1, 2)


def test_the_two_numberings_of_the_real_labels(data):
    cases = {
        "predictions": data / "abdomen/ct_test/labels/btcv_0022.nii.gz",
        "labels": data / "abdomen/ct_test/labels_13_organs/btcv_0022.nii.gz",
    }
    with pytest.raises(InputError, match="6=1"):
        evaluate(**cases)
    assert evaluate(**cases, label_map={6: 1, 2: 2, 3: 3, 1: 4}).mean.dice == 1


def test_cropped_labels_hide_no_false_positive():
    cropped = replace(blocks(1), voxels=blocks(1).voxels[:, :, :8])
    assert evaluate(predictions=blocks(1, 0, 1), labels=cropped).mean.dice == pytest.approx(2 / 3)


def test_a_case_without_a_prediction_is_refused():
    with pytest.raises(InputError, match="'b' matches no prediction"):
        evaluate(predictions={"a": blocks(1)}, labels={"a": blocks(1), "b": blocks(1)})


def test_the_paired_test_is_over_cases():
    labels = {f"case{n}": blocks(1) for n in range(6)}
    shifted = {name: b.with_voxels(np.roll(b.voxels, 1, axis=2)) for name, b in labels.items()}
    test = evaluate(predictions=labels, labels=labels, against=shifted).against["dice"]
    assert (test.cases, test.other, test.difference) == (6, 0.75, 0.25)
    assert test.p_value < 0.05
    assert evaluate(predictions=labels, labels=labels, against=labels).against["dice"].p_value == 1


def test_missing_a_hard_organ_wins_no_paired_distance():
    labels = blocks(1, 2)
    rough = labels.with_voxels(blocks(1).voxels + np.roll(blocks(0, 2).voxels, 2, axis=2))
    tests = evaluate(predictions=blocks(1), labels=labels, against=rough).against
    assert tests["assd"].difference == 0
    assert tests["dice"].difference == -0.25


def test_labels_whose_values_vary_between_files_are_never_matched_by_value():
    cases = {
        "predictions": {"a": blocks(1, 2), "b": blocks(1, 2)},
        "labels": {
            "a": blocks(1, 2, names=NAMES),
            "b": blocks(2, 1, names={2: "liver", 1: "spleen"}),
        },
    }
    for label_map in ((), "1=1,2=2"):
        with pytest.raises(InputError, match="has 2=liver where"):
            evaluate(**cases, label_map=label_map)
    assert evaluate(**cases, label_map="liver=1,spleen=2").mean.dice == 1


def test_a_map_to_a_value_that_the_model_lacks_is_refused():
    with pytest.raises(InputError, match="1=7 is not"):
        evaluate(predictions=blocks(1, names=NAMES), labels=blocks(1), label_map="1=7")


def test_a_model_that_swaps_two_named_organs_is_scored_and_told():
    events = []
    result = evaluate(
        predictions=blocks(2, 1, names=NAMES),
        labels=blocks(1, 2, names=NAMES),
        listener=events.append,
    )
    assert result.mean.dice == 0
    assert Notice("The true liver is predicted as spleen.") in events


def test_a_blank_echo_mask_is_unknown_unless_declared_absent():
    blank, square = np.zeros((32, 32), np.uint8), np.pad(np.ones((8, 8), np.uint8), 12)
    cases = {"predictions": {"a": square, "b": square}, "labels": {"a": square, "b": blank}}
    unknown = evaluate(**cases, against=cases["predictions"])
    assert (unknown.mean.dice, [item.case for item in unknown.unscored]) == (1, ["b"])
    assert "not scored, in b (64 px)" in tables.scores(unknown).notes[0]
    assert evaluate(**cases, absent="b:1").mean.dice == 0.5
    with pytest.raises(InputError, match="nothing to score"):
        evaluate(predictions=square, labels=blank)
