"""Which cases a training run takes, from the scene or from folders, and what is wrong with them."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from SegAdaptLib.panels import widgets
from SegAdaptLib.panels.form import Field, Form
from SegAdaptLib.panels.wording import in_panel_words
from SegAdaptLib.scene.scans import Node, Scan, all_scans, holder_of
from SegAdaptLib.scene.segmentations import is_corrected, is_prediction, segmentations_of
from SegmentationCore import InputError
from SegmentationCore.events import Checked, CheckedCase, Event

_HEADER = ("Case", "Labels", "Check")
_LEFT_OUT = "left out"
_PROBLEM_ROW_HEIGHT = 64


def source_rows(form: Form, step: str) -> tuple[Callable[[], bool], Field]:
    """Whether the step's cases come from a folder, and that folder."""
    options = {"scene": "The scene", "folder": "A folder"}
    source = form.choice(f"{step}.source", "Cases from", "Where the scans are.", options)
    tip = "A folder of scans, or of DICOM folders."
    folder = form.path(f"{step}.images", "Scans", tip, "folder")
    form.choices.watchers.append(lambda: folder.set_visible(source.value() == "folder"))
    return lambda: bool(source.value() == "folder"), folder


class CaseTable:
    def __init__(self, form: Form, *, echo: bool) -> None:
        self._echo, self._needs_labels = echo, form.prefix == "pretrain"
        self._use_key, self._labels_key = (f"SegAdapt.{form.prefix}.{k}" for k in ("use", "labels"))
        self._is_folder, self._images = source_rows(form, form.prefix)
        tip = "Label maps, named as their scans are." + (
            "" if self._needs_labels else " Optional: true labels or corrections for some of them."
        )
        self._labels = form.path("labels", "Labels", tip, "folder")
        self._table = form.add(widgets.table_view("The cases, and any problem with each."))
        self._table.objectName = f"{form.prefix}.cases"
        self._rows: list[tuple[Scan, list[Node], Any]] = []
        self._shown_for: tuple[object, ...] = ()
        form.choices.watchers.append(self._show)

    def refresh(self) -> None:
        self._rows = []
        scans = [] if self._is_folder() else all_scans(echo=self._echo)
        widgets.fill(self._table, _HEADER, [(scan.name, "", "") for scan in scans])
        for row, scan in enumerate(scans):
            self._table.setCellWidget(row, 1, self._labels_box(scan))
        self._table.setColumnWidth(1, 170 if scans else 60)

    def arguments(self) -> dict[str, Any]:
        """`images` and `labels`, for the logic."""
        if self._is_folder():
            labels = self._labels.required() if self._needs_labels else self._labels.value()
            return {"images": self._images.required(), "labels": labels or None}
        used = [
            (scan, nodes[box.currentIndex - 1])
            for scan, nodes, box in self._rows
            if box.currentIndex
        ]
        if not used:
            what = "with its labels" if self._needs_labels else "to the scene"
            raise InputError(f"There are no cases: add a scan {what}, or choose a folder.")
        return {"images": [scan.node for scan, _ in used], "labels": [node for _, node in used]}

    def listen(self, event: Event) -> None:
        if not isinstance(event, Checked):
            return
        names = [scan.name for scan, *_ in self._rows]
        if self._is_folder():
            names = sorted(event.cases, key=lambda name: not event.cases[name].problems)
            rows = [(name, "yes" if event.cases[name].has_labels else "no", "") for name in names]
            widgets.fill(self._table, _HEADER, rows)
        for row, name in enumerate(names):
            self._table.setItem(row, 2, _verdict(event.cases.get(name)))
            if name in event.cases and event.cases[name].problems:
                self._table.setRowHeight(row, _PROBLEM_ROW_HEIGHT)

    def _show(self) -> None:
        self._labels.set_visible(self._is_folder())
        if (
            wanted := (self._is_folder(), self._images.value(), self._labels.value())
        ) != self._shown_for:
            self._shown_for = wanted
            self.refresh()

    def _labels_box(self, scan: Scan) -> Any:
        nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
        nodes = nodes if self._needs_labels else [None, *nodes]
        box, holder = qt.QComboBox(), scan.holder
        box.toolTip = "Whether to use this scan, and which segmentation holds its true labels."
        box.addItems(["Leave out", *(holder_of(n).GetName() if n else "No labels" for n in nodes)])
        use = holder.GetAttribute(self._use_key)
        chosen = holder.GetNodeReference(self._labels_key) if use else self._likely_labels(scan)
        box.currentIndex = 1 + nodes.index(chosen) if use != _LEFT_OUT and chosen in nodes else 0

        def remember(index: int) -> None:
            node = nodes[index - 1] if index else None
            holder.SetAttribute(self._use_key, "used" if index else _LEFT_OUT)
            holder.SetNodeReferenceID(self._labels_key, node and node.GetID())

        box.connect("currentIndexChanged(int)", remember)
        self._rows.append((scan, nodes, box))
        return box

    def _likely_labels(self, scan: Scan) -> Node:
        """Never an unedited result, and for Adapt no reference, which may be kept for scoring."""
        own = segmentations_of(scan)
        drawn = [node for node in own if self._needs_labels and not is_prediction(node)]
        return next(reversed([*filter(is_corrected, own), *drawn]), None)


def _verdict(case: CheckedCase | None) -> Any:
    if case is None:
        return qt.QTableWidgetItem("")
    size = " x ".join(map(str, case.shape[::-1]))
    fine = f"Fine, {size}{', with gaze' if case.has_gaze else ''}"
    item = qt.QTableWidgetItem(" ".join(map(in_panel_words, case.problems)) or fine)
    if case.problems:
        item.setForeground(qt.QBrush(qt.QColor(widgets.FAILURE_COLOUR)))
    return item
