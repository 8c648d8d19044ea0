"""Results as tables of text, which the terminal and the report both show."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from SegmentationCore.events import CaseTable
from SegmentationCore.metrics.results import Evaluation, Means, PairedTest
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.results import CaseResult, DemoResult

_METRICS = {"dice": "Dice %", "assd": "ASSD mm", "hd95": "HD95 mm", "nsd": "NSD 2 mm %"}


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)


def labelled_volumes(table: CaseTable) -> Table:
    rows = [
        [case, *(cell if isinstance(cell, str) else _volume(cell) for cell in cells)]
        for case, cells in table.cases.items()
    ]
    notes = []
    if any("unknown" in cells for cells in table.cases.values()):
        notes = ["An unknown structure is not taught as background. If it is absent, use --absent."]
    return Table("Labelled volumes, mL", ["Case", *table.structures], rows, notes)


def segmented_volumes(cases: Iterable[CaseResult]) -> Table:
    names, rows, notes = [], [], []
    for case in cases:
        if case.status == "ok":
            names = list(case.volumes_ml)
            rows.append([case.name, f"{case.quality:.2f}", *map(_volume, case.volumes_ml.values())])
        if remarks := case.error or "; ".join(case.flags):
            notes.append(f"{case.name} {'failed' if case.error else 'is flagged'}: {remarks}")
    return Table("Segmented volumes, mL", ["Case", "Quality", *names], rows, notes)


def scores(evaluation: Evaluation, title: str = "Scores") -> Table:
    rows = [
        [name, str(s.cases), *_metrics(s), _volume(s.predicted_ml), _volume(s.true_ml)]
        for name, s in evaluation.labels.items()
    ]
    rows.append(["Mean", "", *_metrics(evaluation.mean), "", ""])
    notes = [
        f"{case}: {name} is {'missed' if score.true_ml else 'predicted but absent'}. "
        "It scores 0, and its distances are undefined."
        for case, structures in evaluation.cases.items()
        for name, score in structures.items()
        if score.assd is None
    ]
    if notes:
        notes.append(
            f"Undefined distances left out of the means: {evaluation.undefined_distances}."
        )
    notes += [
        f"{item.case}: {_volume(item.predicted_ml)} mL of {item.structure} is predicted but not "
        "scored, as the labels have none."
        for item in evaluation.unscored
    ]
    header = ["Structure", "Cases", *_METRICS.values(), "Found mL", "True mL"]
    return Table(title, header, rows, notes)


def comparison(tests: dict[str, PairedTest]) -> Table:
    rows = [
        [
            _METRICS[metric],
            str(test.cases),
            _metric(metric, test.other),
            _metric(metric, test.difference, "+"),
            f"{test.p_value:.3g}",
        ]
        for metric, test in tests.items()
    ]
    header = ["Metric", "Cases", "Other", "Difference", "p"]
    return Table("Against the other predictions (Wilcoxon signed-rank)", header, rows)


def demo_scores(result: DemoResult) -> Table:
    rows = [
        ["Source model", *_metrics(result.before.mean)],
        ["Adapted", *_metrics(result.after.mean)],
    ]
    return Table("Scores on held-out CT phantoms", ["Model", *_METRICS.values()], rows)


def model_summary(description: ModelDescription) -> Table:
    rows = [[s.name, str(s.value), _volume(s.volume_ml)] for s in description.structures]
    spacing = " x ".join(f"{step:g}" for step in description.stages[0].grid.spacing[::-1])
    notes = [
        f"Working grid: {spacing} mm. Licence: {description.licence}.",
        *(record.summary for record in description.lineage),
    ]
    title = f"Model for {description.modality.upper()}"
    return Table(title, ["Structure", "Value", "Median source mL"], rows, notes)


def _metrics(means: Means) -> list[str]:
    return [_metric(metric, getattr(means, metric)) for metric in _METRICS]


def _metric(metric: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return "undefined"
    return f"{100 * value:{sign}.1f}" if _METRICS[metric].endswith("%") else f"{value:{sign}.2f}"


def _volume(ml: float) -> str:
    return f"{ml:.0f}" if ml >= 100 else f"{ml:.3g}"
