"""The report that each run leaves: one HTML file that needs no other."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources

import jinja2

from SegmentationCore.colours import class_colour
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.tables import Table


@dataclass(frozen=True)
class CaseFigure:
    """`pictures` maps captions to data URIs."""

    name: str
    quality: float | None
    flags: Sequence[str]
    pictures: dict[str, str]


def report_bytes(
    title: str,
    description: ModelDescription | None,
    *,
    notes: Sequence[str],
    tables: Sequence[Table],
    figures: Sequence[CaseFigure],
    curves: str | None = None,
) -> bytes:
    """Without a model there are no predictions, and the figures make a contact sheet."""
    source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    legend = {
        structure.name: "#" + bytes(round(255 * part) for part in class_colour(index)).hex()
        for index, structure in enumerate(description.structures if description else (), start=1)
    }
    page: str = template.render(
        title=title,
        notes=notes,
        tables=tables,
        curves=curves,
        legend=legend,
        figures=sorted(figures, key=lambda figure: figure.quality or 0),
        model=description,
    )
    return page.encode(errors="replace")
