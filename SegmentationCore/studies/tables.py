"""A study's figures as the tables of a paper, and those as Markdown."""

import re
from collections.abc import Sequence

from SegmentationCore.results import Figure, StudyResult
from SegmentationCore.tables import Table


def overview(result: StudyResult) -> Table:
    means = {(f.variant, f.metric): f for f in result.figures if f.structure is None}
    rows = []
    for variant, minutes in result.minutes.items():
        dice, assd = means[variant, "dice"], means[variant, "assd"]
        versus = [_shown(dice, dice.difference, "+"), _p(dice)]
        time = "" if minutes is None else f"{minutes:.1f}"
        rows.append(
            [variant, _spread(dice), _interval(dice), *versus, _spread(assd), _p(assd), time]
        )
    header = ["Variant", "Dice %", "95% CI", "Change", "p", f"ASSD {result.unit}", "p", "Minutes"]
    notes = [
        f"Mean ± sd over {means[result.reference, 'dice'].patients} patients. Change and p "
        f"(Wilcoxon signed-rank) are against '{result.reference}'. Minutes are of the last stage."
    ]
    if missed := [f"{f.variant} ({f.undefined})" for f in means.values() if f.undefined]:
        notes.append(
            f"Missed or invented structures score 0 Dice and have no ASSD: {', '.join(missed)}."
        )
    return Table(result.name, header, rows, [*notes, *result.notes])


def by_structure(result: StudyResult) -> list[Table]:
    tables = []
    for metric, title in (("dice", "Dice %"), ("assd", f"ASSD {result.unit}")):
        rows: dict[str | None, list[str]] = {}
        for figure in (each for each in result.figures if each.metric == metric):
            stars = (
                ""
                if figure.p_value is None
                else "*" * sum(figure.p_value < p for p in (0.05, 0.01))
            )
            interval = _interval(figure) and f" ({_interval(figure)})"
            row = rows.setdefault(figure.structure, [figure.structure or "Mean"])
            row.append(f"{_spread(figure)}{interval} {stars}".strip())
        note = "Mean ± sd (95% CI). One star is p < 0.05 against the reference, and two p < 0.01."
        tables.append(Table(title, ["Structure", *result.minutes], list(rows.values()), [note]))
    return tables


def markdown(tables: Sequence[Table]) -> str:
    lines = []
    for table in tables:
        header, *rows = (
            f"| {' | '.join(map(_text, row))} |" for row in (table.header, *table.rows)
        )
        rule = "|---|" + "--:|" * (len(table.header) - 1)
        lines += [f"## {_text(table.title)}", "", header, rule, *rows, ""]
        lines += [f"{_text(note)}\n" for note in table.notes]
    return "\n".join(lines)


def _text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|&~$]", r"\\\g<0>", " ".join(text.split()))


def _shown(figure: Figure, value: float | None, sign: str = "") -> str:
    if value is None:
        return ""
    return f"{100 * value:{sign}z.1f}" if figure.metric == "dice" else f"{value:{sign}z.2f}"


def _spread(figure: Figure) -> str:
    parts = [_shown(figure, value) for value in (figure.mean, figure.sd) if value is not None]
    return " ± ".join(parts) or "undefined"


def _interval(figure: Figure) -> str:
    return " to ".join(filter(None, (_shown(figure, v) for v in (figure.ci_low, figure.ci_high))))


def _p(figure: Figure) -> str:
    return "" if figure.p_value is None else f"{figure.p_value:.2g}"
