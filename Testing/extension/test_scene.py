from dataclasses import replace

import numpy as np
import pytest
import slicer

from SegAdaptLib.scene.scans import Scan, add_scan, all_scans, remove
from SegAdaptLib.scene.segmentations import add_segmentation, is_corrected, labels_image
from SegAdaptLib.scene.terminology import terminology
from SegmentationCore import InputError
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.phantoms import phantom
from Testing.extension import nodes
from Testing.helpers import ORIENTATIONS, cine

NAMES = {2: "liver", 5: "Right kidney", 300: "<b>é</b>", 7: "empty"}
CT, _LABELS = phantom("ct", 1)
LABELS = _LABELS.with_voxels(np.array([0, 2, 5, 300, 0])[_LABELS.voxels], names=NAMES)


def add_cine():
    frames, labels = (without_geometry(each, kind="cine") for each in cine(frames=4))
    scan = add_scan(frames, "loop")
    labels = replace(labels, names={1: "cavity", 2: "wall", 3: "atrium"})
    return scan, labels, add_segmentation(labels, scan, "result", predicted=True)


@pytest.mark.parametrize("orientation", ORIENTATIONS[::11])
def test_labels_come_back_whole_and_slicer_reads_them_alike(orientation):
    labels, scan = orientation.reorient(LABELS), add_scan(orientation.reorient(CT), "ct")
    nodes.put_under(scan.node, 30, (50, 0, 9))
    node = add_segmentation(replace(labels, names=NAMES), scan, "result", predicted=True)
    back = labels_image(node, scan)
    assert (back.names, np.array_equal(back.voxels, labels.voxels)) == (NAMES, True)
    assert np.allclose(back.affine, labels.affine)
    assert np.array_equal(nodes.mask(node, "Right kidney", scan.node), labels.voxels == 5)


def test_labels_under_another_transform_are_read_where_they_are_shown():
    scan = add_scan(CT, "ct")
    node = add_segmentation(LABELS, scan, "result", predicted=False)
    nodes.put_under(node, 0, (0, 0, 2 * CT.spacing[0]))
    assert np.array_equal(labels_image(node, scan).voxels, np.roll(LABELS.voxels, 2, axis=0))


def test_labels_under_a_warp_stay_on_their_scan_and_are_warped_off_it():
    scan = add_scan(CT, "ct")
    nodes.put_under_warp(scan.node, 3 * CT.spacing[0])
    node = add_segmentation(LABELS, scan, "result", predicted=False)
    assert node.GetParentTransformNode() is scan.node.GetParentTransformNode()
    assert np.array_equal(scan.image().voxels, CT.voxels)
    assert np.array_equal(labels_image(node, scan).voxels, LABELS.voxels)
    scan.node.SetAndObserveTransformNodeID(None)
    moved = labels_image(node, scan).voxels
    rise = np.nonzero(moved == 2)[0].mean() - np.nonzero(LABELS.voxels == 2)[0].mean()
    assert 1 < rise < 3


def test_a_scan_under_a_mirror_is_refused():
    scan = add_scan(CT, "ct")
    mirror = slicer.util.vtkMatrixFromArray(np.diag([-1, 1, 1, 1]))
    nodes.put_under(scan.node, 0).SetMatrixTransformToParent(mirror)
    with pytest.raises(InputError, match="swaps left and right"):
        scan.image()


def test_segments_in_layers_are_merged_unless_they_overlap():
    scan = add_scan(CT, "ct")
    node = add_segmentation(LABELS, scan, "result", predicted=False)
    node.GetSegmentation().SeparateSegmentLabelmap("Segment_5")
    assert np.array_equal(labels_image(node, scan, NAMES).voxels, LABELS.voxels)
    node.GetSegmentation().SeparateSegmentLabelmap("Segment_7")
    liver = (LABELS.voxels == 2).astype(np.uint8)
    slicer.util.updateSegmentBinaryLabelmapFromArray(liver, node, "Segment_7", scan.node)
    with pytest.raises(InputError, match=r"overlap \('(empty' and 'liver|liver' and 'empty)'\)"):
        labels_image(node, scan)


def test_an_edit_is_told_from_a_prediction_also_in_a_reopened_scene(tmp_path):
    scan = add_scan(CT, "ct")
    segments = add_segmentation(LABELS, scan, "untouched", predicted=True).GetSegmentation()
    segments.AddEmptySegment()
    segments.GetSegment("Segment_2").SetName("Liver")
    nodes.erase(add_segmentation(LABELS, scan, "edited", predicted=True), "liver")
    add_cine()
    nodes.reopen_scene(tmp_path)
    found = {
        n.GetName(): is_corrected(n) for n in slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    }
    assert found == {"untouched": False, "edited": True, "result": False}


def test_results_play_with_the_cine_and_keep_an_edit_to_one_frame():
    scan, labels, node = add_cine()
    for frame in (3, 1, 2):
        scan.browser.SetSelectedItemNumber(frame)
        assert np.array_equal(nodes.mask(node, "wall", scan.node)[0], labels.voxels[frame] == 2)
    assert not is_corrected(node)
    nodes.erase(node, "wall")
    scan.browser.SetSelectedItemNumber(0)
    walls = (labels_image(node, scan).voxels == 2).any(axis=(1, 2))
    assert (walls.tolist(), is_corrected(node)) == ([True, True, False, True], True)


def test_a_still_segmentation_is_not_guessed_on_to_a_cine(scene):
    with pytest.raises(InputError, match="does not play with the cine loop"):
        labels_image(scene.AddNewNodeByClass("vtkMRMLSegmentationNode"), add_cine()[0])


def test_an_outline_that_playing_copied_to_other_frames_is_refused():
    scan, _, node = add_cine()
    sequence = scan.browser.GetSequenceNode(node)
    for value in scan.index_values[1:]:
        sequence.RemoveDataNodeAtValue(value)
    assert labels_image(node, scan).voxels.any(axis=(1, 2)).tolist() == [True, False, False, False]
    scan.browser.SetMissingItemMode(sequence, scan.browser.MissingItemCreateFromPrevious)
    scan.browser.SetSelectedItemNumber(1)
    with pytest.raises(InputError, match="is the same in frames 0 and 1"):
        labels_image(node, scan)


def test_a_removed_cine_leaves_no_node(scene):
    def present():
        return {node.GetID() for node in scene.GetNodes() if not node.GetSingletonTag()}

    before, (scan, _, node) = present(), add_cine()
    remove([node, scan.node])
    assert not {name for name in present() - before if "SubjectHierarchy" not in name}


def test_case_names_are_distinct_file_names():
    for name in ("3: a/b", "3: A/B", ".."):
        slicer.util.addVolumeFromArray(CT.voxels).SetName(name)
    assert [scan.name for scan in all_scans(echo=False)] == ["3_ a_b", "3_ A_B (2)", "scan"]
    with pytest.raises(InputError, match="No scan is chosen"):
        Scan(None, echo=False)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("kidney_right", "SCT^64033007^Kidney~SCT^24028007^Right"),
        ("left_adrenal", "SCT^23451007^Adrenal gland~SCT^7771000^Left"),
        ("Liver", "SCT^10200004^Liver~^^"),
        ("liver_tumour", "SCT^85756007^Tissue~^^"),
    ],
)
def test_terminology(name, codes):
    assert "~".join(terminology(name).split("~")[2:4]) == codes
