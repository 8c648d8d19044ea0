"""Small widgets, made the same way everywhere. Needs no package that may be missing."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

import ctk
import qt

Widget = Any
PathKind = Literal["folder", "file", "new file"]

FAILURE_COLOUR = "#d9453a"
_LOG_LINES = 2000


def text_label(text: str = "") -> Widget:
    """Shows a file's or a case's name as text, whatever it holds."""
    label = qt.QLabel()
    label.textFormat = qt.Qt.PlainText
    label.wordWrap = True
    label.textInteractionFlags = qt.Qt.TextSelectableByMouse
    # Or else one long path would widen the whole panel.
    label.minimumWidth = 1
    label.text = text
    return label


def show_message(label: Widget, text: str, *, is_failure: bool = False) -> None:
    label.text = text
    label.visible = bool(text)
    label.styleSheet = f"color: {FAILURE_COLOUR}" if is_failure else ""


def button(text: str, tip: str, pressed: Callable[[], object]) -> Widget:
    widget = qt.QPushButton(text)
    widget.toolTip = tip
    widget.connect("clicked()", pressed)
    return widget


def side_by_side(*widgets: Widget) -> Widget:
    row = qt.QWidget()
    layout = qt.QHBoxLayout(row)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return row


def collapsible(title: str, tip: str, *, collapsed: bool = True) -> Widget:
    section = ctk.ctkCollapsibleButton()
    section.text, section.toolTip, section.collapsed = title, tip, collapsed
    return section


def path_edit(kind: PathKind, patterns: Sequence[str] = ()) -> Widget:
    edit, filters = ctk.ctkPathLineEdit(), ctk.ctkPathLineEdit
    edit.filters = {
        "folder": filters.Dirs,
        "file": filters.Files,
        "new file": filters.Files | filters.Writable,
    }[kind]
    edit.nameFilters = list(patterns)
    edit.sizeAdjustPolicy = filters.AdjustToMinimumContentsLength
    return edit


def log_view() -> Widget:
    view = qt.QPlainTextEdit()
    view.readOnly, view.maximumBlockCount = True, _LOG_LINES
    view.toolTip = "What has been done so far."
    return view


def table_view(tip: str) -> Widget:
    table = qt.QTableWidget()
    table.toolTip = tip
    table.editTriggers = qt.QAbstractItemView.NoEditTriggers
    table.selectionBehavior = qt.QAbstractItemView.SelectRows
    table.selectionMode = qt.QAbstractItemView.SingleSelection
    table.setFixedHeight(150)
    table.verticalHeader().defaultSectionSize = 24
    table.horizontalHeader().highlightSections = False
    table.verticalHeader().hide()
    table.horizontalHeader().stretchLastSection = True
    return table


def fill(table: Widget, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table.rowCount = 0
    table.columnCount, table.rowCount = len(header), len(rows)
    table.setHorizontalHeaderLabels(list(header))
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            table.setItem(row, column, qt.QTableWidgetItem(text))
    table.resizeColumnsToContents()
