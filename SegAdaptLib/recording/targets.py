"""The dots from which the import measures a tracker's clock offset and spatial error."""

from collections.abc import Iterator

import qt

from SegAdaptLib.recording.screen import Box, widget_box
from SegAdaptLib.scene.scans import Node

# Places as shares of the view. Uneven times in ms leave one way to line the clocks up.
_TARGETS = (
    (0.15, 0.15, 1500),
    (0.85, 0.85, 1100),
    (0.5, 0.5, 1800),
    (0.85, 0.15, 1200),
    (0.15, 0.85, 1400),
)
_INSTRUCTION_MS = 2000
_DOT = 14


class TargetScreen:
    """Covers a view while it shows the dots."""

    def __init__(self, view: Node) -> None:
        self._view = view
        self._cover = qt.QLabel(view)
        self._cover.alignment = qt.Qt.AlignCenter
        self._cover.styleSheet = "background: black; color: white; font-size: 20px"
        self._dot = qt.QLabel(self._cover)
        self._dot.styleSheet = f"background: white; border-radius: {_DOT // 2}px"
        self._cover.hide()

    def show(self, *, reverse: bool) -> Iterator[tuple[Box | None, int]]:
        """Put up the instruction and then each dot, and yield where it is and for how long."""
        self._cover.text = "Look at each dot until it moves."
        self._fill_view()
        self._dot.hide()
        self._cover.show()
        yield None, _INSTRUCTION_MS
        self._cover.text = ""
        for x, y, milliseconds in _TARGETS[:: -1 if reverse else 1]:
            self._fill_view()
            left, top = x * self._view.width - _DOT / 2, y * self._view.height - _DOT / 2
            self._dot.setGeometry(round(left), round(top), _DOT, _DOT)
            self._dot.show()
            yield widget_box(self._dot), milliseconds
        self._cover.hide()

    def remove(self) -> None:
        self._cover.hide()
        self._cover.deleteLater()

    def _fill_view(self) -> None:
        self._cover.setGeometry(0, 0, self._view.width, self._view.height)
