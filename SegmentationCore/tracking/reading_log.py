"""The reading log: which frame was where on the screen, and when."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.tracking.frame_index import UNKNOWN, FrameIndex
from SegmentationCore.tracking.layouts import Layout
from SegmentationCore.tracking.text_table import parse_table, read_text

_NEEDED = ("image", "start_ms", "end_ms", "left", "top", "width", "height")
_VIEW = ("view_left", "view_top", "view_width", "view_height")
COLUMNS = (*_NEEDED, "frame", *_VIEW)
# In place of an image's name, for a mark that the reader was asked to look at.
TARGET = "(target)"
_LAYOUT = Layout({n: n for n in _NEEDED}, {n: (n,) for n in ("frame", "fps", "recording", *_VIEW)})
_LONGEST_FRAME_MS = 250


@dataclass(frozen=True)
class ReadingLog:
    """A row per showing.

    Attributes:
        boxes: (N, 4) left, top, width and height of the whole frame, in screen pixels.
        views: (N, 4) the same for the window that it is seen through, or NaN.
        frames: The frame that is shown first.
        frame_ms: The time per frame of a cine that plays in a loop, and otherwise infinite.
        recordings: The file that the row applies to, or empty for all.
    """

    path: Path
    lines: Array
    names: Array
    cases: Array
    start: Array
    end: Array
    boxes: Array
    views: Array
    frames: Array
    frame_ms: Array
    recordings: Array

    def rows_for(self, recording: Path) -> Array:
        """In order of time."""
        names = ("", recording.name.casefold(), recording.stem.casefold())
        rows = np.flatnonzero(np.isin(self.recordings, names))
        rows = rows[np.argsort(self.start[rows], kind="stable")]
        if not len(rows):
            raise InputError(f"{self.path} has no rows for {recording.name}: add them, or omit it.")
        if len(clash := np.flatnonzero(self.start[rows[1:]] < self.end[rows[:-1]] - 1)):
            first, second = self.lines[rows[clash[0] : clash[0] + 2]]
            raise InputError(
                f"{self.path} shows two images at once, in lines {first} and {second}: correct "
                "the times, or add a column 'recording' if they are from different readers."
            )
        return rows

    def share_between(self, rows: Array, first_ms: float, last_ms: float) -> float:
        """How much of the time that these rows show something lies within a span."""
        start, end = self.start[rows], self.end[rows]
        within = end.clip(first_ms, last_ms) - start.clip(first_ms, last_ms)
        return float(within.sum() / (end - start).sum())

    def played_in_turn(self, rows: Array) -> Array:
        """(N, 2) single-frame cases that followed each other as the frames of a loop do."""
        brief = (self.end - self.start <= _LONGEST_FRAME_MS) & (self.cases != UNKNOWN)
        pairs = np.column_stack([rows[:-1], rows[1:]])
        adjoining = self.start[pairs[:, 1]] - self.end[pairs[:, 0]] <= _LONGEST_FRAME_MS
        return np.asarray(self.cases[pairs[brief[pairs].all(axis=1) & adjoining]])


def read_log(path: Path, index: FrameIndex) -> ReadingLog:
    table = parse_table(path, read_text(path), _LAYOUT.columns)
    if table is None or table.cells.empty:
        raise InputError(f"{path} is not a reading log: give the columns {', '.join(_NEEDED)}.")
    lines, names = table.cells.index.to_numpy(), table.text("image").to_numpy()
    numbers = np.column_stack([table.numbers(name, mostly_whole=True) for name in _NEEDED[1:]])
    start, end, boxes = numbers[:, 0], numbers[:, 1], numbers[:, 2:]
    frames, fps, *view = (
        table.numbers(name) if name in table else np.full(len(lines), np.nan)
        for name in ("frame", "fps", *_VIEW)
    )
    sound = np.isfinite(numbers).all(axis=1) & (end > start) & (boxes[:, 2:] > 0).all(axis=1)
    if not (sound := sound & ~(fps < 0)).all():
        raise InputError(
            f"{path} has an empty cell, time span or rectangle in line {lines[~sound][0]}: "
            "fill it in."
        )

    cases = index.cases_named(names)
    own_ms = np.array([case.frame_ms or np.nan for case in index.cases])[cases]
    with np.errstate(divide="ignore"):
        frame_ms = np.where(np.isnan(fps), np.where(np.isnan(frames), own_ms, np.inf), 1000 / fps)
    frame_ms[(cases == UNKNOWN) | (index.shapes[cases, 0] == 1)] = np.inf
    if (untimed := np.isnan(frame_ms)).any():
        raise InputError(
            f"{path} shows the cine {names[untimed][0]}, whose frame rate is unknown: "
            "add a column 'fps' if it played, or 'frame' if it stood still."
        )
    recordings = np.full(len(lines), "")
    if "recording" in table:
        recordings = table.text("recording").str.casefold().to_numpy()
    return ReadingLog(
        path,
        lines,
        names,
        cases,
        start,
        end,
        boxes,
        np.column_stack(view),
        np.nan_to_num(frames),
        frame_ms,
        recordings,
    )
