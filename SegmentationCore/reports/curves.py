"""Loss curves and round scores."""

import io
import math
from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from SegmentationCore.events import Event, Losses, RoundScored
from SegmentationCore.reports.pictures import data_uri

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
        axes.spines[["top", "right"]].set_visible(False)
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=120)
    return data_uri(encoded.getvalue(), "image/png")
