import shutil

import numpy as np
import pytest
import slicer
from PySide6 import QtWidgets

import SegmentationCore as core
from SegmentationCore.images.phantoms import NAMES
from SegmentationCore.images.sources import find_sources
from SegmentationCore.presets import SETTINGS_FOR
from Testing.extension import nodes
from Testing.helpers import SMALL_MODEL
from Testing.slicer_host import widgets
from Testing.slicer_host.rendering import render_slice


def test_from_the_scene_pre_train_segment_correct_adapt_and_evaluate(
    open_panel, phantoms, tmp_path
):
    user = open_panel("SFDASegmentation")
    mri = nodes.load_volume(phantoms / "mr" / "images" / "case_1.nii.gz")
    nodes.load_segmentation(phantoms / "mr" / "labels" / "case_1.nii.gz", mri).SetName("drawn")
    user.press("Load sample data")
    user.open("Pre-train")
    assert [row[:2] for row in user.table()] == [
        ["case_1", "drawn"],
        ["Phantom", "Phantom reference"],
    ]
    user.fill({"Modality": "MRI", "Save model as": tmp_path / "mri"})
    assert 'set "Modality" to CT' in user.press("Check cases")
    assert [row[2][:20] for row in user.table()] == ["Fine, 112 x 88 x 28", "Image 'Phantom' look"]

    user.named("pretrain.cases").cellWidget(1, 1).setCurrentText("Leave out")
    user.press("Advanced")
    settings = {k: ",".join(map(str, np.ravel(v))) for k, v in SMALL_MODEL.items()}
    user.fill(settings | {"steps": 20, "optimiser": "adamw", "Names": ",".join(NAMES.values())})
    assert "Saved mri.safetensors" in user.press("Pre-train")
    described = core.info(tmp_path / "mri.safetensors")
    record = described.lineage[0]
    assert (described.names, record.cases, record.settings["optimiser"]) == (NAMES, 1, "adamw")
    assert user.button("Open report").isEnabled()

    user.open("Segment")
    assert user.field("Model file").currentPath == str(tmp_path / "mri.safetensors")
    user.fill({"Model": "abdomen-mr"})
    assert any("CC BY-NC-SA" in label.text() for label in user.visible(QtWidgets.QLabel))
    assert "liver" in user.press("Apply")
    result = slicer.util.getNode("Phantom segmentation")
    plain = render_slice("Red")
    assert np.ptp(plain, axis=2).max() > 100
    assert np.abs(render_slice("Yellow").astype(int) - plain).mean() > 3
    user.fill({"Fade": 100})
    assert np.abs(render_slice("Yellow").astype(int) - render_slice("Red")).mean() < 0.5
    user.press("Show in 3D")
    assert result.GetClosedSurfaceInternalRepresentation("Segment_1").GetNumberOfPoints()

    user.open("Evaluate")
    user.press("Evaluate")
    table = slicer.util.getNode("Scores")
    assert (table.GetCellText(0, 0), table.GetCellText(0, 2)) == ("liver", user.table()[0][2])
    assert float(table.GetCellText(0, 2)) > 70

    user.open("Adapt")
    assert [row[1] for row in user.table()] == ["No labels", "No labels"]
    user.open("Segment")
    user.press("Correct in Segment Editor")
    nodes.erase(result, "left_kidney")
    user.open("Adapt")
    assert user.table()[1][:2] == ["Phantom", "Phantom segmentation"]
    user.named("adapt.cases").cellWidget(0, 1).setCurrentText("Leave out")
    user.press("Advanced")
    user.fill({"Save model as": tmp_path / "ct", "steps": 4, "rounds": 1})
    assert "Saved ct.safetensors" in user.press("Adapt")
    record = core.info(tmp_path / "ct.safetensors").lineage[1]
    assert (record.modality, record.cases, record.labelled_cases) == ("ct", 1, 1)
    assert ">absent<" in (tmp_path / "ct.html").read_text()


def test_a_worklist_keeps_corrections_and_hands_them_to_adapt(
    open_panel, adapted, phantoms, tmp_path
):
    scans, out = shutil.copytree(phantoms / "ct" / "images", tmp_path / "scans"), tmp_path / "out"
    (scans / "case_6.nii.gz").rename(scans / "=Doe, J.nii.gz")
    (scans / "empty.nii").touch()
    user = open_panel("SFDASegmentation")
    user.open("Worklist")
    user.fill({"Scans": scans, "Results": out, "Model": "From a file"})
    user.fill({"Model file": adapted.model})
    assert "Segmented 2 cases. 1 failed" in user.press("Segment folder")
    first, second, failed = user.table()
    assert (float(first[2]) <= float(second[2]), failed[:2]) == (True, ["empty", "failed"])

    nodes.erase(slicer.util.getNode(f"{first[0]} segmentation"), "spleen")
    assert f"Case 2 of 2 is open: {second[0]}" in user.press("Next")
    assert len(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")) == 1
    assert user.table()[0] == [first[0], "corrected", *first[2:6], "0.00", "spleen: absent"]
    assert slicer.util.getNode("Worklist sizes").GetCellText(0, 6) == "0.00"
    original, (corrected,) = (
        find_sources(out / f"{first[0]}.nii.gz")[0].load(),
        find_sources(out / "corrected"),
    )
    assert np.array_equal(corrected.load().voxels, original.voxels * (original.voxels != 4))

    nodes.erase(slicer.util.getNode(f"{second[0]} segmentation"), "liver")
    slicer.mrmlScene.Clear(0)
    user.fill({"Scans": scans, "Results": out})
    user.press("Open results")
    assert [row[1] for row in user.table()] == ["corrected", "corrected", "failed"]
    case = user.module.panel.worklist.worklist.current
    assert not nodes.mask(case.segmentation, "spleen", case.scan.node).any()

    user.press("Adapt with corrections")
    assert "empty.nii is cut short" in user.press("Check cases")
    assert [row[:2] for row in user.table()] == [
        ["empty", "no"],
        ["=Doe, J", "yes"],
        ["case_5", "yes"],
    ]
    assert user.message.count("\n") == 0


def test_a_real_ct_under_a_transform_gets_the_command_lines_voxels(logic, data, tmp_path):
    path = min((data / "abdomen" / "ct_test" / "images").iterdir(), key=lambda p: p.stat().st_size)
    volume = nodes.load_volume(path)
    transform = nodes.put_under(volume, 120, (30, -80, 5))
    found = logic.segment(images=volume, model="abdomen-mr", modality="auto").wait().segmentation
    (case,) = core.segment(
        model="abdomen-mr", images=path, modality="ct", out=tmp_path
    ).cases.values()
    # Through Slicer's reader, which reverses the slices of a left-handed file.
    expected = slicer.util.arrayFromVolume(nodes.load_volume(case.path))
    assert np.array_equal(nodes.label_map(found, NAMES.values(), volume), expected)
    assert (expected.max(), found.GetParentTransformNode()) == (4, transform)


def test_choices_survive_reopening_and_go_with_the_scene(open_panel, logic, tmp_path):
    user, odd = open_panel("SFDASegmentation"), 'C:\\a "b"; <é> %20 &.safetensors'
    logic.load_sample()
    user.fill({"Scan": logic.load_sample()[0], "Device": "CPU", "Source-like volume": False})
    user.open("Adapt")
    user.fill({"Save model as": odd, "Preset": "full", "Overwrite": True})
    user.named("adapt.cases").cellWidget(0, 1).setCurrentText("Leave out")
    user.named("adapt.cases").cellWidget(1, 1).setCurrentText("Phantom_1 reference")
    nodes.reopen_scene(tmp_path)
    for each in (user, open_panel("SFDASegmentation")):
        each.open("Segment")
        assert each.field("Scan").currentNode().GetName() == "Phantom_1"
        assert (
            each.field("Device").currentText(),
            each.field("Source-like volume").isChecked(),
        ) == ("CPU", False)
        each.open("Adapt")
        assert (each.field("Save model as").currentPath, each.field("Preset").currentText()) == (
            odd,
            "full",
        )
        assert [row[1] for row in each.table()] == ["Leave out", "Phantom_1 reference"]
    assert not each.field("Overwrite").isChecked()
    slicer.mrmlScene.Clear(0)
    user.wait_until(lambda: not user.table(), seconds=5)
    assert user.field("Save model as").currentPath == ""


@pytest.mark.parametrize("name", ["SFDASegmentation", "GazeEchoAdapt"])
def test_every_control_has_a_tooltip_and_every_setting_a_control(open_panel, name):
    user = open_panel(name)
    kinds = (QtWidgets.QPushButton, QtWidgets.QCheckBox, QtWidgets.QComboBox, QtWidgets.QLineEdit)
    kinds += (QtWidgets.QSlider, QtWidgets.QTableWidget, widgets.ctkCollapsibleButton)
    wholes = (QtWidgets.QComboBox, widgets.ctkPathLineEdit, widgets.qMRMLNodeComboBox)
    for control in (each for kind in kinds for each in user.window.findChildren(kind)):
        while isinstance(control.parent(), wholes):
            control = control.parent()
        assert control.toolTip(), control
    for verb in ("pretrain", "adapt"):
        for setting in SETTINGS_FOR[verb, name == "GazeEchoAdapt"].__struct_fields__:
            assert user.named(f"{verb}.set_{setting}").toolTip()
