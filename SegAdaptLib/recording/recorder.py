"""Writing the reading log, and the pointer's path, while the user looks through frames."""

import csv
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import qt
import slicer

from SegAdaptLib.recording.screen import Box, frame_in_view, on_screen, widget_box
from SegAdaptLib.recording.targets import TargetScreen
from SegAdaptLib.scene.scans import Node, Scan
from SegmentationCore import InputError
from SegmentationCore.tracking.reading_log import COLUMNS, TARGET

_TICK_MS = 5


class _Shown(NamedTuple):
    image: str
    frame: int
    box: Box
    view: Box


class Recorder:
    """Starts at once. For a tracker, targets come first, and again after `finish`.

    Attributes:
        log, pointer: The files. There is no pointer's unless it was asked for.
        state: What is going on, in words.
    """

    def __init__(self, folder: Path, *, pointer: bool) -> None:
        if not (layouts := slicer.app.layoutManager()):
            raise InputError("A reading needs a slice view: start Slicer with its main window.")
        layouts.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutOneUpRedSliceView)
        self._slice = layouts.sliceWidget("Red")
        self._view = self._slice.sliceView()
        stamp = f"{datetime.now():%Y-%m-%d %H.%M.%S}"
        self.log = folder / f"{stamp} reading log.csv"
        self.pointer = folder / f"{stamp} pointer.csv" if pointer else None
        self.state, self.is_running = "", True
        self._is_finishing, self._started = False, perf_counter()
        self._shown: _Shown | None = None
        self._since = 0.0
        self._named: tuple[Node, str] = (None, "")
        with ExitStack() as undo:
            folder.mkdir(parents=True, exist_ok=True)
            self._rows = _table(undo, self.log, COLUMNS)
            if self.pointer:
                self._path = _table(undo, self.pointer, ("time_ms", "pointer_x", "pointer_y"))
            self._targets = TargetScreen(self._view)
            undo.callback(self._targets.remove)
            scene = slicer.mrmlScene
            undo.callback(
                scene.RemoveObserver,
                scene.AddObserver(scene.StartCloseEvent, lambda *_: self.stop()),
            )
            self._script = self._run()
            self._timer = qt.QTimer()
            self._timer.connect("timeout()", self._tick)
            self._timer.start(_TICK_MS)
            undo.callback(self._timer.stop)
            self._undo = undo.pop_all()

    def finish(self) -> None:
        """End after the closing targets. `is_running` tells when."""
        self._is_finishing = True

    def stop(self) -> None:
        """End at once. What was logged stays."""
        if self.is_running:
            self.is_running = False
            self._note(None)
            self._undo.close()

    @property
    def _now_ms(self) -> float:
        return round(1000 * (perf_counter() - self._started), 1)

    def _tick(self) -> None:
        try:
            self._note(next(self._script))
        except StopIteration:
            self.stop()

    def _run(self) -> Iterator[_Shown | None]:
        """What is on the screen at each tick."""
        yield from self._calibrate(reverse=False)
        while not self._is_finishing:
            if self.pointer:
                self._path.writerow((self._now_ms, *on_screen(self._view, qt.QCursor.pos())))
            yield self._frame()
        yield from self._calibrate(reverse=True)

    def _calibrate(self, *, reverse: bool) -> Iterator[_Shown | None]:
        # The pointer is on Slicer's own clock, and is where it says.
        for box, milliseconds in () if self.pointer else self._targets.show(reverse=reverse):
            self.state, until = "Look at each dot.", self._now_ms + milliseconds
            shown = box and _Shown(TARGET, 0, box, widget_box(self._view))
            while self._now_ms < until:
                yield shown

    def _frame(self) -> _Shown | None:
        volume = self._slice.sliceLogic().GetBackgroundLayer().GetVolumeNode()
        if volume is None or not volume.GetImageData() or not self._view.visible:
            self.state = "Nothing is recorded, because the red view shows no scan."
            return None
        scan, view = Scan(volume, echo=True), widget_box(self._view)
        if self._named[0] is not volume:
            self._named = volume, scan.name
        if not (place := frame_in_view(scan, self._slice.mrmlSliceNode(), view)):
            self.state = (
                "Nothing is recorded, because the frame is turned, mirrored or out of view."
            )
            return None
        self.state = f"Recording {self._named[1]}."
        return _Shown(self._named[1], *place, view)

    def _note(self, shown: _Shown | None) -> None:
        if shown == self._shown:
            return
        now, last = self._now_ms, self._shown
        if last and now > self._since:
            self._rows.writerow((last.image, self._since, now, *last.box, last.frame, *last.view))
        self._shown, self._since = shown, now


def _table(undo: ExitStack, path: Path, headings: tuple[str, ...]) -> Any:
    """A writer whose every row reaches the file at once, so that a crash loses no reading."""
    file = undo.enter_context(path.open("x", buffering=1, encoding="utf-8", newline=""))
    writer = csv.writer(file)
    writer.writerow(headings)
    return writer
