"""Putting a recording's samples on frames."""

from dataclasses import dataclass, field

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.tracking.frame_index import UNKNOWN, FrameIndex
from SegmentationCore.tracking.options import GazeOptions
from SegmentationCore.tracking.reading_log import TARGET, ReadingLog
from SegmentationCore.tracking.recording import Recording, usual_interval
from SegmentationCore.tracking.targets import Targets

USED, OFF_IMAGE, NO_SUCH_FRAME, NOTHING_SHOWN, INVALID = FATES = (
    "used",
    "off the image",
    "on an image or frame that was not given",
    "at a time when the log shows nothing",
    "blinks, saccades or invalid",
)
_FIXATION_SLICE_MS = 20
_MOST_SLICES = 500
_SAMPLES_TO_JUDGE = 10
_LEAST_OF_LOG_RECORDED = 2 / 3


@dataclass(frozen=True)
class Placed:
    """
    Attributes:
        ids, points, dwell_ms: For each usable sample: its frame, and x and y from 0 to 1.
        fates: How many of the recording's samples met each fate.
        hints: For some fates, the likely cause and the remedy.
        in_turn: (N, 2) single-frame cases that were played one after the other.
        notes: What the user should know of the recording.
    """

    ids: Array
    points: Array
    dwell_ms: Array
    fates: dict[str, int]
    hints: dict[str, str]
    in_turn: Array = field(default_factory=lambda: np.empty((0, 2), int))
    notes: tuple[str, ...] = ()


def place_by_name(recording: Recording, index: FrameIndex, options: GazeOptions) -> Placed:
    """For points on the image, which is named in a column or by the file's own name."""
    count = len(recording.points)
    names = np.full(count, recording.path.stem) if recording.images is None else recording.images
    cases = index.cases_named(names)
    if recording.on_screen:
        raise InputError(
            f"{recording.path} has places on the screen, not on images: map it with "
            "`segadapt gaze --reading-log`."
        )
    sizes = index.shapes[cases, :0:-1]
    points = recording.points.copy() if recording.normalised else (recording.points + 0.5) / sizes
    if options.from_bottom:
        points[:, 1] = 1 - points[:, 1]
    frames = np.full(count, np.nan) if recording.frames is None else recording.frames
    ids = index.ids(cases, frames)
    hints = {
        OFF_IMAGE: f"it lies at {_span(recording.points)} and a frame is {sizes[0, 0]} x "
        f"{sizes[0, 1]}. Screen coordinates need `segadapt gaze --reading-log`, and gaze on "
        "resized frames must be scaled with them",
        NO_SUCH_FRAME: f"it is for '{names[0]}', and the images have names like "
        f"'{index.cases[0].scan.name}'. Use the images' names (frames count from 0), or map a "
        "whole recording with `segadapt gaze --reading-log`",
    }
    shown = np.ones(count, bool)
    return Placed(*_sorted_out(np.arange(count), ids, points, recording.dwell_ms, shown), hints)


def place_by_log(
    recording: Recording, log: ReadingLog, index: FrameIndex, options: GazeOptions
) -> Placed:
    """For points on the screen."""
    times = recording.time_ms
    if times is None or (
        len(times) > _SAMPLES_TO_JUDGE and (usual_interval(times) or np.inf) > 60_000
    ):
        raise InputError(
            f"{recording.path} has no times, or ones that a spreadsheet has rounded: give the "
            "tracker's own export, and name its column with --columns time=..."
        )
    samples, moments, dwell = _sliced(recording, times)
    on_screen, rows = _screen_pixels(recording, options)[samples], log.rows_for(recording.path)
    marks = rows[log.names[rows] == TARGET]
    targets = Targets(
        log.start[marks], log.end[marks], log.boxes[marks, :2] + log.boxes[marks, 2:] / 2
    )
    notes = []
    if options.clock_offset is None and len(marks):
        timed = np.isfinite(moments)
        offset = targets.clock_offset(
            moments[timed], dwell[timed], on_screen[timed], recording.path
        )
        notes.append(f"{recording.path.name}: the targets give a clock offset of {offset:.0f} ms.")
    else:
        offset = np.nanmin(times) if options.clock_offset == "start" else options.clock_offset or 0
    times, moments = times - offset, np.nan_to_num(moments - offset, nan=log.start.min() - 1)
    if len(misses := targets.misses(moments, on_screen)):
        shift = np.median(misses, axis=0)
        on_screen = on_screen - shift
        before, after = (np.linalg.norm(each, axis=1).mean() for each in (misses, misses - shift))
        notes.append(
            f"{recording.path.name}: gaze misses {len(misses)} targets by {before:.0f} px on "
            f"average, and by {after:.0f} px once its constant offset is removed."
        )
    if recording.is_pointer:
        notes.append(f"{recording.path.name} is the path of a mouse pointer, not gaze.")

    clock_hint = (
        f"it runs from {np.nanmin(times):.0f} to {np.nanmax(times):.0f} ms and the log from "
        f"{log.start[rows[0]]:.0f} to {log.end[rows[-1]]:.0f}. Pass --clock-offset with the "
        "tracker's time when the log's was 0 (or 'start'), or check --time-unit"
    )
    # On a wrong clock, what samples do land are on the wrong images.
    recorded = log.share_between(rows, np.nanmin(times), moments.max())
    if len(times) > _SAMPLES_TO_JUDGE and recorded < _LEAST_OF_LOG_RECORDED:
        raise InputError(
            f"{recording.path} spans only {recorded:.0%} of what {log.path} shows: {clock_hint}. "
            "Time must not restart for each image. If the recording is of a part only, name it "
            "in those rows, in a column 'recording'."
        )
    row = rows[np.searchsorted(log.start[rows], moments, "right") - 1]
    shown = (moments >= log.start[row]) & (moments < log.end[row]) & (log.names[row] != TARGET)
    played = np.abs(moments - log.start[row]) // log.frame_ms[row]
    looped = (log.frames[row] + played) % index.shapes[log.cases[row], 0]
    ids = index.ids(log.cases[row], np.where(played > 0, looped, log.frames[row]))
    points = (on_screen - log.boxes[row, :2]) / log.boxes[row, 2:]
    # Where a zoomed image reaches past its window, the reader saw something else.
    in_view = (on_screen - log.views[row, :2]) / log.views[row, 2:]
    points[((in_view < 0) | (in_view >= 1)).any(axis=1)] = -1
    first = rows[np.argmax(log.names[rows] != TARGET)]
    left, top, width, height = log.boxes[first]
    hints = {
        OFF_IMAGE: f"it lies at {_span(on_screen)} and the log has the image at x {left:g} to "
        f"{left + width:g}, y {top:g} to {top + height:g}. Check the log's rectangles for display "
        "scaling, and --screen, --origin and --coordinates",
        NO_SUCH_FRAME: f"{log.path} shows '{log.names[first]}', and the images have names like "
        f"'{index.cases[0].scan.name}'. Use the images' names (frames count from 0)",
        NOTHING_SHOWN: clock_hint,
    }
    return Placed(
        *_sorted_out(samples, ids, points, dwell, shown),
        hints,
        log.played_in_turn(rows),
        tuple(notes),
    )


def _sliced(recording: Recording, times: Array) -> tuple[Array, Array, Array]:
    """Each part's sample, time and dwell: a fixation is shared out among the frames it outlasts."""
    dwell = recording.dwell_ms
    slices = np.ones(len(times), int)
    if recording.duration_ms is not None:
        slices = np.ceil(dwell / _FIXATION_SLICE_MS).clip(max=_MOST_SLICES).astype(int)
    samples = np.repeat(np.arange(len(times)), slices)
    part = np.arange(len(samples)) - np.repeat(np.cumsum(slices) - slices, slices)
    dwell = (dwell / slices)[samples]
    return samples, times[samples] + part * dwell, dwell


def _screen_pixels(recording: Recording, options: GazeOptions) -> Array:
    screen = options.screen or recording.screen
    if screen is None:
        if recording.normalised or options.from_bottom:
            raise InputError(
                f"{recording.path} can only be placed if the screen's size in pixels is known: "
                "pass --screen WIDTHxHEIGHT."
            )
        return recording.points
    points = recording.points * (screen if recording.normalised else 1)
    if options.from_bottom:
        points[:, 1] = screen[1] - points[:, 1]
    return np.asarray(points)


def _sorted_out(
    samples: Array, ids: Array, points: Array, dwell: Array, shown: Array
) -> tuple[Array, Array, Array, dict[str, int]]:
    """`samples` says which sample each part is of. A sample has the fate of its luckiest part."""
    inside = ((points >= 0) & (points < 1)).all(axis=1)
    failures = [np.isnan(points).any(axis=1), ~shown, ids == UNKNOWN, ~inside]
    fates = np.select(failures, [4, 3, 2, 1])
    luckiest = np.minimum.reduceat(fates, np.flatnonzero(np.diff(samples, prepend=-1)))
    counts = np.bincount(luckiest, minlength=len(FATES)).tolist()
    used = fates == 0
    return ids[used], points[used], dwell[used], dict(zip(FATES, counts, strict=True))


def _span(points: Array) -> str:
    (left, top), (right, bottom) = np.nanpercentile(points, [10, 90], axis=0)
    return f"x {left:.4g} to {right:.4g}, y {top:.4g} to {bottom:.4g}"
