"""Events and tables as the command line shows them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import rich.box
import rich.progress
import rich.table
from rich.console import Console

from SegmentationCore import tables
from SegmentationCore.events import (
    CaseTable,
    Event,
    GazeTally,
    Listener,
    Notice,
    Progress,
    RoundScored,
)

_LOG_EVERY_SECONDS = 30

# Without markup, so that brackets in a user's file name stay text.
console = Console(markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    console.print(text, soft_wrap=True)


def show(table: tables.Table) -> None:
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for number, heading in enumerate(table.header):
        shown.add_column(heading, justify="right" if number else "left", overflow="fold")
    for row in table.rows:
        shown.add_row(*row)
    console.print(table.title, style="bold")
    console.print(shown)
    for note in table.notes:
        say(note)


@contextmanager
def live_progress() -> Iterator[Listener]:
    """Bars with the time left; in a log file, a line now and then instead."""
    bars = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(),
        rich.progress.MofNCompleteColumn(),
        rich.progress.TimeRemainingColumn(),
        rich.progress.TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=2,
        speed_estimate_period=300,
        disable=not console.is_terminal,
    )
    tasks: dict[str, rich.progress.TaskID] = {}
    logged = time.monotonic()

    def advance(event: Progress) -> None:
        nonlocal logged
        if event.stage not in tasks:
            tasks[event.stage] = bars.add_task(event.stage, total=event.total)
        bars.update(tasks[event.stage], completed=event.done)
        if event.done == event.total:
            bars.remove_task(tasks.pop(event.stage))
        elif not console.is_terminal and time.monotonic() - logged > _LOG_EVERY_SECONDS:
            left = next(task.time_remaining for task in bars.tasks if task.id == tasks[event.stage])
            estimate = "" if left is None else f", {left / 60:.1f} min left"
            say(f"{event.stage} {event.done}/{event.total}{estimate}")
            logged = time.monotonic()

    def listen(event: Event) -> None:
        match event:
            case Progress():
                advance(event)
            case CaseTable():
                show(tables.labelled_sizes(event))
            case GazeTally():
                show(tables.gaze_use(event))
            case RoundScored():
                say(f"Round {event.round}: score {event.score:.3f}")
            case Notice():
                say(event.text)

    with bars:
        yield listen
