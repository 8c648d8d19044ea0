import shutil

import pytest
import slicer

import SegmentationCore as core
from SegAdaptLib.worklist import absent_in_corrections
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.images.sources import find_sources
from Testing.extension import nodes
from Testing.helpers import write, write_series


def segmented(frames, out, seed=1, **options):
    write(frames / "a.png", echo_phantom("source", seed)[0])
    core.segment(model="echo-camus", images=frames, out=out, **options)
    return {"images": frames, "out": out}


def test_only_the_models_own_structures_can_be_absent(echo_logic, tmp_path):
    worklist = echo_logic.worklist(**segmented(tmp_path / "frames", tmp_path / "out"))
    segments = worklist.step().segmentation.GetSegmentation()
    segments.AddEmptySegment()
    segments.GetSegment("Segment_2").SetName("Wall")
    segments.RemoveSegment("Segment_3")
    worklist.close()
    assert absent_in_corrections(worklist.corrections) == [("a", "atrium")]
    saved = find_sources(worklist.corrections, modality="echo")[0].load()
    assert (saved.names, saved.voxels.max()) == ({1: "cavity", 2: "wall", 3: "atrium"}, 2)


def test_corrections_follow_a_moved_scan_but_not_another_of_its_name(echo_logic, tmp_path):
    out = tmp_path / "out"
    worklist = echo_logic.worklist(**segmented(tmp_path / "frames", out))
    nodes.erase(worklist.step().segmentation, "wall")
    worklist.close()
    moved = shutil.move(tmp_path / "frames", tmp_path / "moved")
    with pytest.raises(core.InputError, match="is for a scan in another place"):
        echo_logic.worklist(images=moved, out=out)
    case = echo_logic.worklist(**segmented(moved, out, overwrite=True)).step()
    assert not nodes.mask(case.segmentation, "wall", case.scan.node).any()
    with pytest.raises(core.InputError, match="was drawn on another scan of the same name"):
        echo_logic.worklist(**segmented(moved, out, seed=2)).step()


def test_edits_that_cannot_be_saved_outlive_the_scene(open_panel, scene, tmp_path):
    folders = segmented(tmp_path / "frames", tmp_path / "out")
    user = open_panel("GazeEchoAdapt")
    user.open("Worklist")
    user.fill({"Scans": folders["images"], "Results": folders["out"]})
    user.press("Open results")
    case = user.module.panel.worklist.worklist.current
    case.segmentation.GetSegmentation().SeparateSegmentLabelmap("Segment_3")
    wall = nodes.mask(case.segmentation, "wall", case.scan.node).astype("uint8")
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        wall, case.segmentation, "Segment_3", case.scan.node
    )
    assert "segments that overlap" in user.press("Next")
    scene.Clear(0)
    (kept,) = (tmp_path / "out" / "unsaved").iterdir()
    assert str(kept) in user.message
    with pytest.raises(core.InputError, match="segments that overlap"):
        find_sources(kept)[0].load()


def test_the_series_that_was_segmented_is_the_one_that_opens(logic, adapted, tmp_path):
    scan, images = phantom("ct", 1)[0], tmp_path / "study"
    write_series(images, scan, series=1)
    write_series(images, scan, series=2, slices=range(0, 60, 2))
    core.segment(model=adapted.model, images=images, series="2", out=tmp_path / "out")
    assert logic.worklist(images=images, out=tmp_path / "out").step().scan.shape[0] == 30
