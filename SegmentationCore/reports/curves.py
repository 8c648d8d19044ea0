"""Plots: losses and round scores, and areas over time."""

import io
import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from SegmentationCore.colours import class_colour
from SegmentationCore.events import Event, Losses, RoundScored
from SegmentationCore.reports.pictures import data_uri
from SegmentationCore.results import CaseResult

_COLUMNS = 4


def training_curves(events: Sequence[Event]) -> str:
    """A small plot for each loss term, and one for the rounds if there were any, as a data URI."""
    losses = [event for event in events if isinstance(event, Losses)]
    plots = {
        (name.replace("_", " "), "step"): [(event.step, event.values[name]) for event in losses]
        for name in losses[0].values
    }
    if rounds := [(event.round, event.score) for event in events if isinstance(event, RoundScored)]:
        plots["score", "round"] = rounds
    rows = math.ceil(len(plots) / _COLUMNS)
    figure = Figure(figsize=(3 * _COLUMNS, 2.2 * rows), layout="constrained")
    for place, ((title, unit), points) in enumerate(plots.items(), start=1):
        axes = figure.add_subplot(rows, _COLUMNS, place, title=title, xlabel=unit)
        axes.plot(*zip(*points, strict=True), marker="o" if len(points) < 20 else "", linewidth=1)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return _as_uri(figure)


def area_curves(case: CaseResult) -> str:
    """Each structure's area through a cine, in the colours of the overlays."""
    figure = Figure(figsize=(3.2, 3.2), layout="constrained")
    axes = figure.add_subplot(xlabel="s" if case.frame_ms else "frame", ylabel=case.unit)
    step = case.frame_ms / 1000 if case.frame_ms else 1
    for index, areas in enumerate(case.areas.values(), start=1):
        axes.plot([frame * step for frame in range(len(areas))], areas, color=class_colour(index))
    axes.set_ylim(bottom=0)
    return _as_uri(figure)


def _as_uri(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=120)
    return data_uri(encoded.getvalue(), "image/png")
