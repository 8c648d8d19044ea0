"""Progress as a stream of typed events, which the terminal, Slicer and the report all read."""

from collections.abc import Callable, Collection, Iterator
from typing import Literal, TypeVar

import msgspec

Item = TypeVar("Item")


class Progress(msgspec.Struct, frozen=True, tag=True):
    stage: str
    done: int
    total: int


class Losses(msgspec.Struct, frozen=True, tag=True):
    """Unweighted loss terms, averaged over the steps since the last such event."""

    step: int
    values: dict[str, float]


class RoundScored(msgspec.Struct, frozen=True, tag=True):
    """The label-free score after a round of self-training. Round 0 is the starting model."""

    round: int
    score: float


class CaseTable(msgspec.Struct, frozen=True, tag=True):
    """Per case and structure: the labelled size in `unit`, or why there is none."""

    structures: list[str]
    cases: dict[str, list[float | Literal["unknown", "absent"]]]
    unit: str


class GazeTally(msgspec.Struct, frozen=True, tag=True):
    """How many samples or heatmaps were used and on how many cases, and why the rest were not."""

    unit: Literal["samples", "heatmaps"]
    used: int
    unused: dict[str, int]
    cases: int
    notes: tuple[str, ...] = ()


class CheckedCase(msgspec.Struct, frozen=True):
    """`shape` is (k, j, i), and empty if the scan could not be read."""

    shape: tuple[int, ...]
    has_labels: bool
    has_gaze: bool
    problems: tuple[str, ...]


class Checked(msgspec.Struct, frozen=True, tag=True):
    """The end of the checks before training. Any problem, of a case or `other`, refuses the run."""

    cases: dict[str, CheckedCase]
    other_problems: tuple[str, ...]


class Preview(msgspec.Struct, frozen=True, tag=True):
    """What the network in training makes of one slice or frame, as a picture's data URI."""

    step: int
    picture: str


class Notice(msgspec.Struct, frozen=True, tag=True):
    text: str


Event = Progress | Losses | RoundScored | CaseTable | GazeTally | Checked | Preview | Notice
Listener = Callable[[Event], None]


def ignore(event: Event) -> None:
    """The listener of callers who want no progress."""


def track(items: Collection[Item], stage: str, listener: Listener) -> Iterator[Item]:
    """Yield the items, reporting progress as each is finished."""
    listener(Progress(stage, 0, len(items)))
    for done, item in enumerate(items, start=1):
        yield item
        listener(Progress(stage, done, len(items)))


def to_json_line(event: Event) -> bytes:
    return msgspec.json.encode(event) + b"\n"


def from_json_line(line: bytes | str) -> Event:
    return msgspec.json.decode(line, type=Event)
