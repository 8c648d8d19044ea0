"""Results as tables of text, which the terminal and the report both show."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from SegmentationCore.events import CaseTable, GazeTally
from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.metrics.results import Evaluation, Means
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.results import CaseResult, DemoResult

_METRICS = {"dice": "Dice %", "assd": "ASSD {}", "hd95": "HD95 {}", "nsd": "NSD 2 {} %"}
_MOST_ROWS = 60


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def labelled_sizes(table: CaseTable) -> Table:
    """Of very many cases, those that label the same structures share a row of medians."""
    groups = defaultdict(list)
    for case, cells in table.cases.items():
        gaps = tuple(cell if isinstance(cell, str) else "" for cell in cells)
        groups[gaps if len(table.cases) > _MOST_ROWS else case].append(case)
    rows = []
    for first, *others in groups.values():
        columns = zip(*(table.cases[case] for case in (first, *others)), strict=True)
        sizes = [c[0] if isinstance(c[0], str) else _size(statistics.median(c)) for c in columns]
        rows.append([f"{first} and {len(others)} more (median)" if others else first, *sizes])
    notes = []
    if any("unknown" in cells for cells in table.cases.values()):
        notes = ["An unknown structure is not taught as background. If it is absent, use --absent."]
    return Table(f"Labelled sizes, {table.unit}", ["Case", *table.structures], rows, notes)


def gaze_use(tally: GazeTally) -> Table:
    counts = {f"Used, on {tally.cases} cases": tally.used}
    counts |= {f"Not used: {reason}": count for reason, count in tally.unused.items()}
    total = sum(counts.values())
    rows = [[fate, str(count), f"{100 * count / total:.1f}"] for fate, count in counts.items()]
    return Table("Gaze", ["", tally.unit.capitalize(), "%"], rows, list(tally.notes))


def segmented_sizes(cases: Iterable[CaseResult]) -> Table:
    names, rows, notes = [], [], []
    for case in cases:
        if case.status == "ok":
            names = list(case.sizes)
            ranges = [f"{_size(min(a))} to {_size(max(a))}" for a in case.areas.values()]
            sizes = ranges or map(_size, case.sizes.values())
            rows.append([case.name, f"{case.quality:.2f}", *sizes, case.unit])
        if remarks := case.error or "; ".join(case.flags):
            notes.append(f"{case.name} {case.status if case.error else 'is flagged'}: {remarks}")
    return Table("Segmented sizes", ["Case", "Quality", *names, "Unit"], rows, notes)


def scores(evaluation: Evaluation, title: str = "Scores") -> Table:
    unit = evaluation.size_unit
    rows = [
        [name, str(s.cases), *_metrics(s), _size(s.predicted_size), _size(s.true_size)]
        for name, s in evaluation.labels.items()
    ]
    rows.append(["Mean", "", *_metrics(evaluation.mean), "", ""])
    notes = [
        f"{case}: {name} is {'missed' if score.true_size else 'predicted but absent'}. "
        "It scores 0, and its distances are undefined."
        for case, structures in evaluation.cases.items()
        for name, score in structures.items()
        if score.assd is None
    ]
    if evaluation.undefined_distances:
        notes.append(
            f"Undefined distances left out of the means: {evaluation.undefined_distances}."
        )
    for name in dict.fromkeys(item.structure for item in evaluation.unscored):
        items = [item for item in evaluation.unscored if item.structure == name]
        found = [f"{item.case} ({_size(item.predicted_size)} {unit})" for item in items[:10]]
        more = f" and {len(items) - 10} more" if len(items) > 10 else ""
        notes.append(
            f"{name} is predicted but unlabelled, so not scored, in {', '.join(found)}{more}."
        )
    header = [
        "Structure",
        "Cases",
        *_headings(evaluation).values(),
        f"Found {unit}",
        f"True {unit}",
    ]
    return Table(title, header, rows, notes)


def comparison(evaluation: Evaluation) -> Table:
    rows = [
        [
            _headings(evaluation)[metric],
            str(test.cases),
            _metric(metric, test.other),
            _metric(metric, test.difference, "+"),
            f"{test.p_value:.3g}",
        ]
        for metric, test in (evaluation.against or {}).items()
    ]
    header = ["Metric", "Cases", "Other", "Difference", "p"]
    return Table("Against the other predictions (Wilcoxon signed-rank)", header, rows)


def demo_scores(result: DemoResult) -> Table:
    rows = [
        ["Source model", *_metrics(result.before.mean)],
        ["Adapted", *_metrics(result.after.mean)],
    ]
    return Table(result.title, ["Model", *_headings(result.after).values()], rows)


def model_summary(description: ModelDescription) -> Table:
    rows = [[s.name, str(s.value), _size(s.size)] for s in description.structures]
    grid = description.stages[0].grid
    if isinstance(grid, FrameGridSpec):
        title, unit = "echo", "% of the grid"
        extent = f"the sector at {grid.window[1]} x {grid.window[0]} pixels"
    else:
        title, unit = description.modality.upper(), "mL"
        extent = " x ".join(f"{step:g}" for step in grid.spacing[::-1]) + " mm"
    notes = [
        f"Working grid: {extent}. Licence: {description.licence}.",
        *(record.summary for record in description.lineage),
    ]
    return Table(f"Model for {title}", ["Structure", "Value", f"Median source {unit}"], rows, notes)


def _headings(evaluation: Evaluation) -> dict[str, str]:
    return {metric: text.format(evaluation.distance_unit) for metric, text in _METRICS.items()}


def _metrics(means: Means) -> list[str]:
    return [_metric(metric, getattr(means, metric)) for metric in _METRICS]


def _metric(metric: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return f"{100 * value:{sign}.1f}" if _METRICS[metric].endswith("%") else f"{value:{sign}.2f}"


def _size(size: float) -> str:
    return f"{size:.0f}" if size >= 100 else f"{size:.3g}"
