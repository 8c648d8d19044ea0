"""The tables of gaze that are recognised by their headings."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from SegmentationCore.tracking.text_table import Columns, place_of


@dataclass(frozen=True)
class Layout:
    """`needed` has the heading of each role; `optional` has the headings that a role may have."""

    needed: dict[str, str]
    optional: dict[str, tuple[str, ...]] = field(default_factory=dict)
    time_unit: str | None = None
    coordinates: str | None = None
    on_screen: bool = False
    is_pointer: bool = False

    def columns(self, headings: Sequence[str]) -> Columns | None:
        names = [(role, name) for role, each in self.optional.items() for name in each[::-1]]
        names = [*(pair for pair in names if pair[0] not in self.needed), *self.needed.items()]
        places = [(role, place_of(name, headings)) for role, name in names]
        found = {role: place for role, place in places if place is not None}
        return found if set(found) >= set(self.needed) else None


VALIDITY = {"valid": ("valid", "left_valid"), "valid2": ("right_valid",)}
_PLAIN = {
    "image": ("image", "case", "file", "filename"),
    "frame": ("frame",),
    "time": ("time_ms", "time_s", "time_us", "time", "timestamp", "t"),
    "duration": ("duration_ms", "duration"),
    **VALIDITY,
}

LAYOUTS = [
    # Tobii Pro SDK samples.
    Layout(
        {
            "time": "system_time_stamp",
            **dict.fromkeys(("x", "y"), "left_gaze_point_on_display_area"),
            **dict.fromkeys(("x2", "y2"), "right_gaze_point_on_display_area"),
        },
        {"valid": ("left_gaze_point_validity",), "valid2": ("right_gaze_point_validity",)},
        time_unit="us",
        coordinates="normalised",
        on_screen=True,
    ),
    # Fixations and saccades from those samples, as EMDAT has them.
    Layout(
        {"valid": "label", "x": "x", "y": "y", "time": "start", "end": "end"},
        coordinates="percent",
        on_screen=True,
    ),
    # Tobii Studio fixations.
    Layout(
        {
            "time": "Timestamp",
            "duration": "FixationDuration",
            "x": "MappedFixationPointX",
            "y": "MappedFixationPointY",
        },
        time_unit="ms",
        coordinates="pixels",
        on_screen=True,
    ),
    # The mouse, as the Slicer module records it.
    Layout(
        {"time": "time_ms", "x": "pointer_x", "y": "pointer_y"},
        coordinates="pixels",
        on_screen=True,
        is_pointer=True,
    ),
    Layout({"x": "left_x", "y": "left_y", "x2": "right_x", "y2": "right_y"}, _PLAIN),
    Layout({"x": "x", "y": "y"}, _PLAIN),
]
