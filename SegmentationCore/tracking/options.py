"""What the user says about a recording, where the file does not."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from SegmentationCore.errors import Problems
from SegmentationCore.images.structures import split_items

ROLES = ("x", "y", "time", "valid", "x2", "y2", "valid2", "duration", "image", "frame")
MS_PER_UNIT = {"s": 1000.0, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
FULL_SCALE = {"pixels": None, "normalised": 1.0, "percent": 100.0}
ORIGINS = ("top-left", "bottom-left")


@dataclass(frozen=True)
class GazeOptions:
    """None leaves a choice to the file."""

    columns: dict[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    coordinates: str | None = None
    from_bottom: bool = False
    screen: tuple[float, float] | None = None
    clock_offset: float | Literal["start"] | None = None
    pool_frames: float = 2.0


def parse_options(
    *,
    columns: str | Iterable[str] | Mapping[str, str],
    time_unit: str | None,
    coordinates: str | None,
    origin: str,
    screen: str | tuple[float, float] | None,
    clock_offset: float | str | None,
    pool_frames: float,
) -> GazeOptions:
    problems = Problems()
    if not isinstance(columns, Mapping):
        pairs = (item.partition("=") for item in split_items(columns))
        columns = {role.strip(): name.strip() for role, _, name in pairs}
    if columns and not {"x", "y"} <= set(columns) <= set(ROLES):
        problems.add(
            f"--columns takes ROLE=HEADING for x, y and any of {', '.join(ROLES[2:])}: correct it."
        )
    if ("x2" in columns) != ("y2" in columns):
        problems.add("--columns has only half of a second eye: give both x2 and y2.")
    for flag, value, choices in (
        ("--time-unit", time_unit, MS_PER_UNIT),
        ("--coordinates", coordinates, FULL_SCALE),
        ("--origin", origin, ORIGINS),
    ):
        if value is not None and value not in choices:
            problems.add(f"{flag} {value} is not known: choose {' or '.join(choices)}.")
    if isinstance(screen, str):
        if not (size := re.fullmatch(r"([1-9]\d*) *[xX,] *([1-9]\d*)", screen)):
            problems.add(f"--screen {screen} is not a size in pixels: write it as 1920x1080.")
        screen = (float(size[1]), float(size[2])) if size else None
    if clock_offset is not None and not re.fullmatch(
        r"start|[-+]?\d+\.?\d*(e[-+]?\d+)?", str(clock_offset)
    ):
        problems.add(f"--clock-offset {clock_offset} is not known: give milliseconds, or 'start'.")
    if not 0 <= pool_frames <= 50:
        problems.add(f"--pool-frames {pool_frames} is out of range: give 0 to 50.")
    problems.refuse_if_any()
    offset_ms = None if clock_offset is None or clock_offset == "start" else float(clock_offset)
    return GazeOptions(
        dict(columns),
        time_unit,
        coordinates,
        origin == "bottom-left",
        screen,
        "start" if clock_offset == "start" else offset_ms,
        pool_frames,
    )
