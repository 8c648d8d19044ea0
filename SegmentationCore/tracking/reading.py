"""From a tracker's export to a recording."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.tracking.eyelink import is_eyelink, read_eyelink
from SegmentationCore.tracking.layouts import LAYOUTS, VALIDITY, Layout
from SegmentationCore.tracking.options import FULL_SCALE, MS_PER_UNIT, GazeOptions
from SegmentationCore.tracking.recording import Recording, mean_of_eyes, usual_interval
from SegmentationCore.tracking.text_table import Columns, Table, heading_key, parse_table, read_text

_VALID = ["1", "1.0", "1,0", "true", "yes", "valid", "fixation"]
_INVALID = ["0", "0.0", "0,0", "false", "no", "invalid", "saccade", "blink", ""]
_SHORTEST_SAMPLE_MS = 0.499
_SHORTEST_FIXATION_MS = 10.0


def read_recording(path: Path, options: GazeOptions) -> Recording:
    text = read_text(path)
    if is_eyelink(text):
        return read_eyelink(path, text)
    table, layout = _find_table(path, text, options)
    points = mean_of_eyes([_eye(table, eye) for eye in ("", "2") if f"x{eye}" in table])
    scale = FULL_SCALE[options.coordinates or layout.coordinates or _coordinates(points)]
    time_ms, duration_ms = _times(table, options.time_unit or layout.time_unit)
    screen = re.search(r"^Screen resolution: *(\d+) x (\d+)", text[:10_000], re.MULTILINE)
    return Recording(
        path=path,
        points=points / (scale or 1),
        normalised=scale is not None,
        time_ms=time_ms,
        duration_ms=duration_ms,
        images=table.text("image").to_numpy() if "image" in table else None,
        frames=table.numbers("frame") if "frame" in table else None,
        on_screen=layout.on_screen,
        is_pointer=layout.is_pointer,
        screen=(float(screen[1]), float(screen[2])) if screen else None,
    )


def _find_table(path: Path, text: str, options: GazeOptions) -> tuple[Table, Layout]:
    layouts = [Layout(options.columns, VALIDITY)] if options.columns else LAYOUTS
    found = Layout({})

    def recognise(cells: Sequence[str]) -> Columns | None:
        nonlocal found
        for layout in layouts if not numbered else ():
            if columns := layout.columns(cells):
                found = layout
                return columns
        return None

    def headless(count: int) -> Columns | None:
        if numbered:
            places = {role: int(number) - 1 for role, number in options.columns.items()}
            return places if all(0 <= place < count for place in places.values()) else None
        return {"time": 0, "x": 1, "y": 2} if count == 3 and not options.columns else None

    numbered = options.columns and all(name.isdecimal() for name in options.columns.values())
    if table := parse_table(path, text, recognise, headless):
        return table, found
    if options.columns:
        wanted = ", ".join(options.columns.values())
        raise InputError(f"{path} does not have each of the columns {wanted}: correct --columns.")
    raise InputError(
        f"{path} is not a gaze table that SegAdapt knows: name its columns with "
        "`segadapt gaze --columns x=...,y=...,time=...`."
    )


def _eye(table: Table, eye: str) -> Array:
    points = np.column_stack([table.numbers(f"x{eye}"), table.numbers(f"y{eye}", part=1)])
    validity = f"valid{eye}" if f"valid{eye}" in table else "valid"
    if validity in table:
        marks = table.text(validity).str.lower()
        if len(strange := marks[~marks.isin(_VALID + _INVALID)]):
            raise InputError(
                f"{table.path} has '{strange.iloc[0]}' for validity in line {strange.index[0]}: "
                "give a column of 1 for valid and 0 for invalid, or none."
            )
        points[~marks.isin(_VALID).to_numpy()] = np.nan
    return points


def _coordinates(points: Array) -> str:
    """Nobody looks only at the first few pixels, so small numbers are fractions."""
    known = points[np.isfinite(points)]
    return "normalised" if len(known) and np.percentile(np.abs(known), 90) <= 2 else "pixels"


def _times(table: Table, unit: str | None) -> tuple[Array | None, Array | None]:
    times = table.numbers("time") if "time" in table else None
    durations = table.numbers("duration") if "duration" in table else None
    if times is not None and "end" in table:
        durations = table.numbers("end") - times
    unit, own_unit = unit or _unit_in_heading(table, "time"), _unit_in_heading(table, "duration")
    interval = None if times is None else usual_interval(times)
    if durations is None or not np.isfinite(durations).any():
        unit = unit or _unit_of(interval, _SHORTEST_SAMPLE_MS)
    else:
        fixation = interval if own_unit else float(np.nanmedian(durations))
        unit = unit or _unit_of(fixation, _SHORTEST_FIXATION_MS)
    return (
        None if times is None else times * MS_PER_UNIT[unit],
        None if durations is None else durations * MS_PER_UNIT[own_unit or unit],
    )


def _unit_in_heading(table: Table, role: str) -> str | None:
    heading = heading_key(table.headings.get(role, "")).replace("\N{GREEK SMALL LETTER MU}", "u")
    match = re.search(r"[_(\[](s|ms|us|ns)[)\]]?$", heading)
    return match[1] if match else None


def _unit_of(step: float | None, shortest_ms: float) -> str:
    """The one unit in which a step lasts from `shortest_ms` to a thousand times as long."""
    fitting = (unit for unit, ms in MS_PER_UNIT.items() if step and step * ms < 1000 * shortest_ms)
    return next(fitting, "ms")
