"""The Gaze step: record it or mark it, import it, and look at it before training."""

from collections.abc import Callable
from typing import Any

import qt

from SegAdaptLib.echo_logic import EchoLogic
from SegAdaptLib.panels.case_table import source_rows
from SegAdaptLib.panels.form import Form
from SegAdaptLib.panels.gaze_sources import PointsSection, RecordingSection
from SegAdaptLib.panels.wording import gaze_text
from SegAdaptLib.scene import scans
from SegAdaptLib.scene.scans import Node
from SegmentationCore import InputError
from SegmentationCore.images.sources import find_sources
from SegmentationCore.results import GazeResult
from SegmentationCore.tracking.options import FULL_SCALE, MS_PER_UNIT, ORIGINS, ROLES


class GazeStep:
    def __init__(self, form: Form, logic: EchoLogic) -> None:
        self._form, self._logic = form, logic
        self._loaded: Node = None
        self._has_shown = False
        self._listed_for: tuple[object, ...] = ()
        form.note("Make heatmaps of where a reader looked, on the cases that Adapt will use.")
        self._is_folder, self._images = source_rows(form, "adapt")
        self._case = qt.QComboBox()
        self._case.connect("activated(int)", lambda _: form.runner.attempt(self._show_case))
        form.row("case", "Show case", "Show this case, under its heatmap.", self._case, bool)
        form.buttons(("Next case", "Show the next case.", self._next_case))
        self.recording = RecordingSection(form, logic, self._show_bare)
        PointsSection(form, logic, self._shown_volume)

        options = {"file": "One export", "folder": "A folder of exports, heatmaps or points"}
        source = form.choice("source", "Gaze from", "What there is to import.", options)
        sources = {
            "file": form.path("file", "Export", "A tracker's export, or a table of gaze.", "file"),
            "folder": form.path("folder", "Folder", "All gaze in it is pooled.", "folder"),
        }
        self._recording: Callable[[], str] = lambda: sources[source.value()].required()

        def show_source() -> None:
            for key, field in sources.items():
                field.set_visible(key == source.value())

        form.choices.watchers.append(show_source)
        tip = "For gaze on the screen: which frame was where, and when."
        self._log = form.path(
            "reading_log", "Reading log", tip, "file", ["Tables (*.csv *.tsv *.txt)"]
        )
        self._out = form.path("out", "Heatmap folder", "Where to write the heatmaps.", "folder")
        self._overwrite = form.overwrite("heatmaps that were made from other gaze")
        form.buttons(("Import gaze", "Write the heatmaps, and show them.", self._import))

        more = form.section("Tracker's format", "For exports that are not recognised as they are.")
        tip = f"ROLE=HEADING with commas between. Roles: {', '.join(ROLES)}."
        self._options = {
            "columns": more.text("columns", "Columns", tip, "by their headings"),
            "screen": more.text("screen", "Screen", "Its size in pixels, such as 1920x1080."),
            "clock_offset": more.text(
                "clock_offset",
                "Clock offset",
                "The tracker's time in ms when the log's was 0, or the word start.",
                "from the log's targets",
            ),
        }
        for key, title, tip, values in (
            ("time_unit", "Time unit", "Of the time column.", MS_PER_UNIT),
            ("coordinates", "Coordinates", "What x and y are in.", FULL_SCALE),
            ("origin", "Origin", "Where x and y are 0.", ORIGINS),
        ):
            options = {"": "Default"} | {value: value for value in values}
            self._options[key] = more.choice(key, title, tip, options)
        tip = "How far the frames of a moving loop share their gaze."
        self._pool = more.text("pool_frames", "Pool frames", tip, "2")
        form.choices.watchers.append(self._list_if_changed)

    def refresh(self) -> None:
        names = [scan.name for scan in scans.all_scans(echo=True)]
        if self._is_folder():
            try:
                names = [
                    each.name for each in find_sources(self._images.required(), modality="echo")
                ]
            except InputError:
                names = []
        current = self._case.currentText
        self._case.clear()
        self._case.addItems(names)
        self._case.currentIndex = names.index(current) if current in names else 0

    def close(self) -> None:
        self.recording.stop()

    def _list_if_changed(self) -> None:
        # Not for each folder on the way as a path is typed: searching one may take minutes.
        wanted = (self._is_folder(), self._images.value())
        if wanted != self._listed_for:
            self._listed_for = wanted
            self._case.clear()
            self._has_shown = False

    def _shown_volume(self) -> Node:
        if not self._case.count:
            self.refresh()
        name = self._case.currentText
        if not name:
            raise InputError("There are no cases: load some echo, or choose a folder of it.")
        present = {scan.name: scan.node for scan in scans.all_scans(echo=True)}
        if name not in present or (self._is_folder() and present[name] is not self._loaded):
            if self._loaded:
                self._logic.hide_gaze(self._loaded)
                scans.remove([self._loaded])
            self._loaded = present[name] = self._logic.load_case(self._images.required(), name)
        self._has_shown = True
        return present[name]

    def _show_case(self) -> None:
        # A reader who saw a heatmap would follow it.
        if self.recording.is_running or not self._out.value():
            self._show_bare()
        elif self._logic.show_gaze(self._shown_volume(), self._out.value()) is None:
            self._form.runner.say(f"{self._case.currentText} has no heatmap.")

    def _show_bare(self) -> None:
        self._logic.show_gaze(self._shown_volume(), None)

    def _next_case(self) -> None:
        if self._case.count and self._has_shown:
            self._case.currentIndex = (self._case.currentIndex + 1) % self._case.count
        self._show_case()

    def _import(self) -> None:
        options: dict[str, Any] = {k: f.value() for k, f in self._options.items() if f.value()}
        if (frames := self._pool.number(float)) is not None:
            options["pool_frames"] = frames
        in_scene = [scan.node for scan in scans.all_scans(echo=True)]
        job = self._logic.gaze(
            images=self._images.required() if self._is_folder() else in_scene,
            recording=self._recording(),
            reading_log=self._log.value() or None,
            out=self._out.required(),
            overwrite=self._overwrite.value(),
            **options,
        )
        self._overwrite.widget.checked = False
        self._form.runner.run(job, self._imported)

    def _imported(self, result: GazeResult) -> None:
        self._form.choices.set_text("adapt.gaze", str(result.report.parent))
        self.refresh()
        if self._case.currentText not in result.heatmaps:
            self._case.currentText = next(iter(result.heatmaps))
        self._show_case()
        self._form.runner.say(gaze_text(result.tally), result.report)
