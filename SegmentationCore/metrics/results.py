"""The shape of an evaluation, which is also the shape of its JSON."""

import statistics
from collections.abc import Iterable, Sequence

import msgspec


class Means(msgspec.Struct, frozen=True, kw_only=True):
    """Dice and surface Dice (`nsd`) run from 0 to 1. Distances are in mm, or None if undefined."""

    dice: float | None
    assd: float | None
    hd95: float | None
    nsd: float | None


class Scores(Means, frozen=True, kw_only=True):
    """One structure in one case."""

    predicted_ml: float
    true_ml: float


class StructureSummary(Scores, frozen=True, kw_only=True):
    """One structure, averaged over `cases` cases. Undefined distances are left out and counted."""

    cases: int
    undefined_distances: int


class Unscored(msgspec.Struct, frozen=True, kw_only=True):
    """A predicted structure about which the case's labels say nothing."""

    case: str
    structure: str
    predicted_ml: float


class PairedTest(msgspec.Struct, frozen=True, kw_only=True):
    """A two-sided Wilcoxon signed-rank test over cases. `difference` is ours minus the other's."""

    other: float
    difference: float
    p_value: float
    cases: int


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    mean: Means
    labels: dict[str, StructureSummary]
    cases: dict[str, dict[str, Scores]]
    undefined_distances: int
    unscored: list[Unscored]
    against: dict[str, PairedTest] | None = None


def summarise(
    cases: dict[str, dict[str, Scores]], names: Iterable[str], unscored: list[Unscored]
) -> Evaluation:
    """Average over cases, and then over structures."""
    labels = {}
    for name in names:
        if scores := [case[name] for case in cases.values() if name in case]:
            labels[name] = StructureSummary(
                **msgspec.structs.asdict(mean_of(scores)),
                predicted_ml=statistics.fmean(score.predicted_ml for score in scores),
                true_ml=statistics.fmean(score.true_ml for score in scores),
                cases=len(scores),
                undefined_distances=sum(score.assd is None for score in scores),
            )
    return Evaluation(
        mean=mean_of(list(labels.values())),
        labels=labels,
        cases=cases,
        undefined_distances=sum(summary.undefined_distances for summary in labels.values()),
        unscored=unscored,
    )


def mean_of(scores: Sequence[Means]) -> Means:
    def mean(metric: str) -> float | None:
        defined = [value for score in scores if (value := getattr(score, metric)) is not None]
        return statistics.fmean(defined) if defined else None

    return Means(**{metric: mean(metric) for metric in Means.__struct_fields__})
