"""Making gaze in Slicer: a reading that is recorded, or points that are placed."""

from collections.abc import Callable
from pathlib import Path

import qt

from SegAdaptLib.echo_logic import EchoLogic
from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.choices import Choices
from SegAdaptLib.panels.form import Form
from SegAdaptLib.recording.recorder import Recorder
from SegAdaptLib.scene.scans import Node

_POLL_MS = 200


class RecordingSection:
    def __init__(self, form: Form, logic: EchoLogic, show_case: Callable[[], None]) -> None:
        self._form, self._logic, self._show_case = form, logic, show_case
        self.recorder: Recorder | None = None
        section = form.section("Record a reading", "Log what is on the screen, for a tracker.")
        options = {
            "tracker": "An eye tracker that records by itself",
            "pointer": "The mouse pointer",
        }
        tip = "Start a tracker's own recording first, and stop it last."
        self._with = section.choice("record_with", "Record with", tip, options)
        self._out = section.path(
            "readings", "Save readings to", "The folder for reading logs.", "folder"
        )
        self._start = widgets.button(
            "Start reading",
            "Then look through the cases.",
            lambda: form.runner.attempt(self._begin),
        )
        self._finish = widgets.button("Finish reading", "End the reading.", self._end)
        self._finish.enabled = False
        section.add(widgets.side_by_side(self._start, self._finish))
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._poll)
        self._state = section.note()

    @property
    def is_running(self) -> bool:
        return self.recorder is not None

    def stop(self) -> None:
        if self.recorder:
            self.recorder.stop()
            self._poll()

    def _begin(self) -> None:
        out = self._out.required()
        self._show_case()
        self.recorder = self._logic.record(out, pointer=self._with.value() == "pointer")
        self._start.enabled, self._finish.enabled = False, True
        self._timer.start(_POLL_MS)

    def _end(self) -> None:
        if self.recorder:
            self.recorder.finish()

    def _poll(self) -> None:
        if not (recorder := self.recorder):
            return
        self._state.text = recorder.state if recorder.is_running else ""
        if not recorder.is_running:
            self.recorder = None
            self._timer.stop()
            self._start.enabled, self._finish.enabled = True, False
            _offer(self._form.choices, recorder.pointer, recorder.log)
            first = "" if recorder.pointer else "Choose the tracker's export. "
            self._form.runner.say(f"The reading is saved. {first}Then press Import gaze.")


class PointsSection:
    def __init__(self, form: Form, logic: EchoLogic, shown_volume: Callable[[], Node]) -> None:
        self._form, self._logic, self._shown_volume = form, logic, shown_volume
        section = form.section("Points in place of gaze", "For where there is no tracker.")
        tip = "A point list from the Markups toolbar, with 20 or more points along the wall."
        self._points = section.node("points", "Points", tip, "vtkMRMLMarkupsNode")
        self._out = section.path(
            "points_out", "Save points to", "A folder for the points alone.", "folder"
        )
        section.buttons(("Use on this frame", "Save the points as this frame's gaze.", self._save))

    def _save(self) -> None:
        points, out = self._points.required(), self._out.required()
        path = self._logic.points_as_gaze(points, self._shown_volume(), out)
        _offer(self._form.choices, path.parent, None)
        self._form.runner.say(
            f"Saved {path.name}, and hid its points. Mark more frames, or press Import gaze."
        )


def _offer(choices: Choices, recording: Path | None, log: Path | None) -> None:
    """Fill in the import."""
    source = "folder" if recording and recording.is_dir() else "file"
    choices.set_text("gaze.source", source)
    choices.set_text(f"gaze.{source}", str(recording or ""))
    choices.set_text("gaze.reading_log", str(log or ""))
