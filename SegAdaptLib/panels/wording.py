"""The core's messages and tables in the panels' words."""

import re

from SegmentationCore.events import GazeTally
from SegmentationCore.tables import Table

_CONTROLS = {
    "absent": "Absent",
    "clock-offset": "Clock offset",
    "columns": "Columns",
    "coordinates": "Coordinates",
    "gaze": "Gaze",
    "label-map": "Label map",
    "looked-at": "Looked at",
    "minutes": "Minutes",
    "modality": "Modality",
    "names": "Names",
    "origin": "Origin",
    "overwrite": "Overwrite",
    "pool-frames": "Pool frames",
    "reading-log": "Reading log",
    "screen": "Screen",
    "seed": "Seed",
    "set": "Advanced",
    "time-unit": "Time unit",
    "val-images": "Validation scans",
    "val-labels": "Validation labels",
}
_REWORDINGS = {
    r"pass --overwrite": "tick --overwrite",
    r"pass --modality (ct|mr)\b": lambda m: (
        f"set --modality to {m[1].upper().replace('MR', 'MRI')}"
    ),
    r"\b([Pp])ass (?=--)": lambda m: "Set " if m[1] == "P" else "set ",
    r"`segadapt gaze`": "the Gaze tab",
    r"`segadapt gaze (--[^`]*)`": r"the Gaze tab's \1",
    rf"(?<=[\s(])--({'|'.join(_CONTROLS)})\b(?![-\w])": lambda m: f'"{_CONTROLS[m[1]]}"',
}
_SETTLING_SECONDS = 2


def in_panel_words(text: str) -> str:
    """With the names of controls in place of the command line's options."""
    text = f" {text}"
    for pattern, replacement in _REWORDINGS.items():
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    return text[1:]


def table_text(table: Table) -> str:
    rows = (" | ".join(row) for row in (table.header, *table.rows))
    return "\n".join([table.title, *rows, *map(in_panel_words, table.notes)])


def count_of_cases(count: int) -> str:
    return "1 case" if count == 1 else f"{count} cases"


def gaze_text(tally: GazeTally) -> str:
    unused = [f"Not used: {count} {reason}." for reason, count in tally.unused.items()]
    used = f"Used {tally.used} {tally.unit}, on {count_of_cases(tally.cases)}. Adapt now has them."
    return "\n".join([used, *unused, *tally.notes])


def time_left(seconds: float, done: int, to_do: int) -> str:
    """From the seconds that `done` items took. Empty until that says something."""
    if seconds < _SETTLING_SECONDS or not done:
        return ""
    left = seconds / done * to_do
    return f", about {left / 60:.0f} min left" if left > 90 else f", about {left:.0f} s left"
