import csv
import time

import numpy as np
import pytest
import slicer
from pydicom.data import get_testdata_file
from PySide6 import QtCore, QtGui, QtWidgets

import SegmentationCore as core
from SegAdaptLib.recording import recorder
from SegAdaptLib.scene import views
from SegAdaptLib.scene.scans import Scan, add_scan
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.echo_phantoms import NAMES, echo_phantom
from Testing.extension import nodes
from Testing.helpers import write
from Testing.slicer_host.pythonqt import unwrap
from Testing.slicer_host.rendering import render_slice

SPOT = (40, 90)


def red():
    return unwrap(slicer.app.layoutManager().sliceWidget("Red"))


def add_spot(name="spot"):
    """A dark frame with one bright spot, which is found on the screen by rendering."""
    pixels = np.full((128, 160), 20, np.uint8)
    pixels[SPOT[1] - 1 : SPOT[1] + 2, SPOT[0] - 1 : SPOT[0] + 2] = 255
    scan = add_scan(without_geometry(pixels), name)
    scan.node.GetDisplayNode().SetAutoWindowLevel(False)
    scan.node.GetDisplayNode().SetWindowLevelMinMax(0, 255)
    return scan


def spot_on_screen():
    view = red().sliceView()
    corner, ratio = view.mapToGlobal(QtCore.QPoint(0, 0)), view.devicePixelRatioF()
    y, x = np.argwhere(render_slice("Red").min(axis=2) > 128).mean(axis=0) + 0.5
    return corner.x() * ratio + x, corner.y() * ratio + y


def let_time_pass():
    """Long enough for several of the recorder's ticks, however busy the computer is."""
    for _ in range(5):
        time.sleep(0.01)
        slicer.app.processEvents()


def peak(overlay):
    values = slicer.util.arrayFromVolume(overlay)[0]
    return np.unravel_index(values.argmax(), values.shape)[::-1]


@pytest.mark.parametrize("spacing", [(1, 1), (0.5105, 0.5105)])
def test_a_dicom_cine_gets_the_command_lines_labels(echo_logic, spacing):
    path = get_testdata_file("examples_ybr_color.dcm", download=False)
    browser, proxy = nodes.load_dicom_cine(path, spacing)
    result = echo_logic.segment(images=proxy, model="echo-camus").wait()
    (expected,) = core.segment(images=path, model="echo-camus").cases.values()
    assert result.cases["3_ US loop"].unit == ("px" if spacing == (1, 1) else "cm2")
    assert expected.labels.voxels.max() == 3
    for frame in (0, 7, 29):
        browser.SetSelectedItemNumber(frame)
        found = nodes.label_map(result.segmentation, NAMES.values(), proxy)[0]
        assert np.array_equal(found, expected.labels.voxels[frame])


def test_points_become_a_heatmap_on_their_frame_and_adapt_takes_it(open_panel, scene, tmp_path):
    user = open_panel("GazeEchoAdapt")
    user.press("Load sample data")
    scan = Scan(slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")[0], echo=True)
    reference = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")[0]
    nodes.put_under(reference, 0, (7, 300, 0))
    scan.node.SetAndObserveTransformNodeID(reference.GetTransformNodeID())
    scan.browser.SetSelectedItemNumber(12)
    wall = nodes.mask(reference, "wall", scan.node)[0]
    points = scene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    for row, column in np.argwhere(wall)[::15]:
        points.AddControlPoint(7 - column, 300 - row, 0)
    user.open("Gaze")
    user.press("Points in place of gaze")
    user.fill(
        {
            "Points": points,
            "Save points to": tmp_path / "points",
            "Heatmap folder": tmp_path / "maps",
        }
    )
    user.press("Use on this frame")
    assert "no new points" in user.press("Use on this frame")
    assert f"Used {points.GetNumberOfControlPoints()} samples, on 1 case." in user.press(
        "Import gaze"
    )

    overlay = scene.GetNodeByID(red().mrmlSliceCompositeNode().GetForegroundVolumeID())
    assert wall[peak(overlay)[::-1]]
    assert np.ptp(render_slice("Red"), axis=2).max() > 60
    scan.browser.SetSelectedItemNumber(2)
    assert np.ptp(render_slice("Red"), axis=2).max() == 0

    user.open("Adapt")
    user.press("Advanced")
    user.fill({"Save model as": tmp_path / "site", "steps": 3})
    assert "The gaze is" in user.press("Adapt")
    assert user.table() == [["Phantom", "No labels", "Fine, 128 x 128 x 24, with gaze"]]
    assert core.info(tmp_path / "site.safetensors").lineage[-1].gazed_cases > 0


def test_a_reading_maps_a_tracker_through_zoom_pan_clock_and_offset(
    open_panel, tmp_path, monkeypatch
):
    now, samples = [0.0], []
    monkeypatch.setattr(recorder, "perf_counter", lambda: now[0])
    user = open_panel("GazeEchoAdapt")
    add_spot()
    user.open("Gaze")
    user.press("Record a reading")
    user.fill({"Save readings to": tmp_path, "Heatmap folder": tmp_path / "maps"})
    user.press("Start reading")
    recording, view = user.module.panel.gaze.recording, red().sliceView()

    def look(place, until):
        """A simulated tracker: its clock is 50 s ahead, it is off by (12, -9), and eyes lag."""
        while not until():
            recording.recorder._tick()
            labels = [each for each in view.findChildren(QtWidgets.QLabel) if each.isVisible()]
            dot = (
                labels[1].mapToGlobal(QtCore.QPointF(7, 7)) * view.devicePixelRatioF()
                if labels[1:]
                else None
            )
            x, y = (dot.x(), dot.y()) if dot else place
            samples.append(f"{50_000 + 1000 * now[0] + 200:.0f} {x + 12} {y - 9}\n")
            now[0] += 0.02

    look(spot_on_screen(), lambda: now[0] > 12)
    view_node = red().mrmlSliceNode()
    view_node.SetFieldOfView(*(np.array(view_node.GetFieldOfView()) / [2.5, 2.5, 1]))
    view_node.SetSliceOrigin(-25, -20, 0)
    look(spot_on_screen(), lambda: now[0] > 16)
    # On the panel beside the view, behind which the zoomed frame goes on.
    look((view.x() * view.devicePixelRatioF() - 30, spot_on_screen()[1]), lambda: now[0] > 21)
    look(spot_on_screen(), lambda: now[0] > 24)
    user.press("Finish reading")
    look((1, 1), lambda: not recording.recorder.is_running)
    user.wait_until(lambda: "The reading is saved" in user.message)

    (tmp_path / "tracker.txt").write_text("".join(samples))
    user.fill({"Export": tmp_path / "tracker.txt"})
    message = user.press("Import gaze")
    offset = float(message.split("clock offset of ")[1].split()[0])
    assert offset == pytest.approx(50_000, abs=40)
    assert "misses 10 targets by 15 px on average, and by 0 px once" in message
    heatmap = slicer.util.arrayFromVolume(overlay := slicer.util.getNode("spot heatmap"))[0]
    assert peak(overlay) == SPOT
    assert heatmap[:, :30].max() < 10


def test_the_pointer_is_recorded_as_a_pointer_on_upright_frames_only(echo_logic, tmp_path):
    views.show(scan := add_spot())
    ratio = red().sliceView().devicePixelRatioF()
    QtGui.QCursor.setPos(*(round(each / ratio) for each in spot_on_screen()))
    reading = echo_logic.record(tmp_path, pointer=True)
    for degrees in (0, 180):
        nodes.put_under(scan.node, degrees)
        let_time_pass()
    assert "the frame is turned" in reading.state
    reading.stop()
    assert [row["image"] for row in csv.DictReader(reading.log.read_text().splitlines())] == [
        "spot"
    ]
    options = {"recording": reading.pointer, "reading_log": reading.log, "out": tmp_path / "maps"}
    tally = echo_logic.gaze(images=scan.node, **options).wait().tally
    assert "is the path of a mouse pointer, not gaze" in tally.notes[0]
    assert peak(echo_logic.show_gaze(scan.node, tmp_path / "maps")) == SPOT


def test_the_log_follows_a_cine_frame_by_frame(echo_logic, tmp_path):
    browser = Scan(echo_logic.load_sample()[0], echo=True).browser
    reading = echo_logic.record(tmp_path, pointer=True)
    for frame in (3, 4, 23):
        browser.SetSelectedItemNumber(frame)
        let_time_pass()
    reading.stop()
    rows = list(csv.DictReader(reading.log.read_text().splitlines()))
    assert [row["frame"] for row in rows] == ["3", "4", "23"]
    assert [row["end_ms"] for row in rows[:-1]] == [row["start_ms"] for row in rows[1:]]


def test_folders_of_frames_are_shown_one_at_a_time_and_corrected(open_panel, tmp_path):
    frames, out = tmp_path / "frames", tmp_path / "out"
    for seed in (1, 2):
        write(frames / f"f{seed}.png", echo_phantom("source", seed)[0])
    core.segment(model="echo-camus", images=frames, out=out)
    user = open_panel("GazeEchoAdapt")
    user.open("Gaze")
    user.fill({"Cases from": "A folder", "Scans": frames})
    for name in ("f1", "f2", "f1"):
        user.press("Next case")
        assert [n.GetName() for n in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")] == [
            name
        ]

    user.open("Worklist")
    user.fill({"Scans": frames, "Results": out})
    user.press("Open results")
    before = user.table()[0]
    user.press("Save as correct")
    assert user.table()[0][:6] == [before[0], "corrected", *before[2:6]]
    assert core.evaluate(predictions=out, labels=out / "corrected").mean.dice == 1
