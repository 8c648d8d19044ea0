"""The report that each run leaves: one HTML file that needs no other."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources

from SegmentationCore.colours import class_colour
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.settings import Modality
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
    return _render(
        description.names.values() if description else (),
        title=title,
        notes=notes,
        tables=tables,
        curves=curves,
        heading="Cases, most doubtful first",
        figures=sorted(figures, key=lambda figure: figure.quality or 0),
        modality=description and description.modality,
        lineage=description and description.lineage,
    )


def study_report_bytes(
    names: Iterable[str], modality: Modality, tables: Sequence[Table], figures: Sequence[CaseFigure]
) -> bytes:
    return _render(
        names,
        title="Study",
        notes=(),
        tables=tables,
        curves=None,
        heading="Side by side, from the first seed",
        figures=figures,
        modality=modality,
        lineage=(),
    )


def _render(names: Iterable[str], **fields: object) -> bytes:
    import jinja2

    source = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    legend = {
        name: "#" + bytes(round(255 * part) for part in class_colour(index)).hex()
        for index, name in enumerate(names, start=1)
    }
    page: str = template.render(legend=legend, **fields)
    return page.encode(errors="replace")
