from dataclasses import replace

import numpy as np
import pytest

from SegmentationCore import InputError
from SegmentationCore.errors import Problems
from SegmentationCore.events import ignore
from SegmentationCore.images.cases import assign_classes, case_table, inspect_cases
from SegmentationCore.images.structures import gather_structures
from Testing.helpers import ORIENTATIONS, blocks

SCAN = blocks(100, 200, 300)


def checked(labels, *, scans=None, names=None, absent=()):
    problems = Problems()
    scans = dict.fromkeys(scans or labels, SCAN)
    cases = inspect_cases(
        scans, labels, "mr", all_labelled=True, problems=problems, listener=ignore
    )
    problems.refuse_if_any()
    structures = gather_structures([case.contents for case in cases], names)
    assign_classes(cases, structures, absent, problems)
    problems.refuse_if_any()
    return cases, structures


def test_pairing_sees_through_role_suffixes_and_letter_case():
    labels = {"A_gt": blocks(1), "b": blocks(2), "c.seg": blocks(3)}
    cases, _ = checked(labels, scans=["a", "B_0000", "c"])
    assert [case.labels.name for case in cases] == list(labels)


def test_structures_without_voxels_are_unknown_unless_declared_absent():
    labels = {"a": blocks(63, 252), "b": blocks(63), "c": blocks(63)}
    table = case_table(*checked(labels, names="liver,spleen", absent="c:spleen"), "ct")
    ml = pytest.approx(0.64)
    assert table.structures == ["liver", "spleen"]
    assert table.cases == {"a": [ml, ml], "b": [ml, "unknown"], "c": [ml, "absent"]}


def test_named_segments_match_by_name_whatever_their_values():
    cases, structures = checked(
        {
            "a": blocks(1, 2, names={1: "Liver", 2: "left kidney"}),
            "b": blocks(2, 1, names={2: "liver", 1: "kidney_left"}),
            "c": blocks(0, 0, 1, names={1: "spleen"}),
        }
    )
    assert structures == {1: "Liver", 2: "left kidney", 3: "spleen"}
    assert [case.classes for case in cases] == [{1: 1, 2: 2}, {2: 1, 1: 2}, {1: 3}]


def test_labels_in_another_axis_order_or_cropped_land_on_the_scan():
    whole = blocks(1, 2)
    affine = whole.affine.copy()
    affine[:, 3] = whole.affine @ [1, 2, 2, 1]
    cropped = replace(whole, voxels=whole.voxels[2:7, 2:, 1:20], affine=affine)
    cases, _ = checked({"a": ORIENTATIONS[29].reorient(whole), "b": cropped})
    assert all(np.array_equal(case.read_classes(SCAN), whole.voxels) for case in cases)


@pytest.mark.parametrize("shift", [3, 500])
def test_labels_in_another_place_are_refused(shift):
    affine = SCAN.affine.copy()
    affine[0, 3] += shift
    with pytest.raises(InputError, match="not in the same place"):
        checked({"a": replace(blocks(1), affine=affine)})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"names": "liver"}, "has 1 names, but the labels have the values 1, 2"),
        ({"names": "liver,Liver"}, "same name twice"),
        ({"absent": "b:1"}, "names no labelled case"),
        ({"absent": "pancreas"}, "names no labelled case"),
    ],
)
def test_names_that_do_not_fit_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        checked({"a": blocks(1, 2)}, **options)


def test_an_unnamed_segment_does_not_join_a_named_one():
    labels = {"a": blocks(1, names={1: "liver"}), "b": blocks(2, 1, names={2: "liver"})}
    with pytest.raises(InputError, match="does not know"):
        checked(labels)
