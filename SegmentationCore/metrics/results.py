"""The shape of an evaluation, which is also the shape of its JSON."""

import statistics
from collections.abc import Iterable, Sequence
from typing import Literal

import msgspec
from msgspec.structs import asdict

from SegmentationCore.geometry.image import SizeUnit


class Means(msgspec.Struct, frozen=True, kw_only=True):
    """Dice and surface Dice (`nsd`) run from 0 to 1. Undefined distances are None."""

    dice: float | None
    assd: float | None
    hd95: float | None
    nsd: float | None


class Scores(Means, frozen=True, kw_only=True):
    """One structure in one case. For a cine, the mean over the frames that label it.

    `undefined_distances` counts the volume, or the frames, in which only one side has it.
    """

    predicted_size: float
    true_size: float
    undefined_distances: int


class StructureSummary(Scores, frozen=True, kw_only=True):
    """One structure, averaged over `cases` cases. Undefined distances are left out and counted."""

    cases: int


class Unscored(msgspec.Struct, frozen=True, kw_only=True):
    """A predicted structure about which the case's labels say nothing."""

    case: str
    structure: str
    predicted_size: float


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
    size_unit: SizeUnit
    distance_unit: Literal["mm", "px"]
    against: dict[str, PairedTest] | None = None


def summarise(
    cases: dict[str, dict[str, Scores]],
    names: Iterable[str],
    unscored: list[Unscored],
    unit: SizeUnit,
) -> Evaluation:
    """Average over cases, and then over structures."""
    labels = {}
    for name in names:
        if scores := [case[name] for case in cases.values() if name in case]:
            labels[name] = StructureSummary(**asdict(combined(scores)), cases=len(scores))
    return Evaluation(
        mean=mean_of(list(labels.values())),
        labels=labels,
        cases=cases,
        undefined_distances=sum(summary.undefined_distances for summary in labels.values()),
        unscored=unscored,
        size_unit=unit,
        distance_unit="px" if unit == "px" else "mm",
    )


def combined(scores: Sequence[Scores]) -> Scores:
    return Scores(
        **asdict(mean_of(scores)),
        predicted_size=statistics.fmean(score.predicted_size for score in scores),
        true_size=statistics.fmean(score.true_size for score in scores),
        undefined_distances=sum(score.undefined_distances for score in scores),
    )


def mean_of(scores: Sequence[Means]) -> Means:
    def mean(metric: str) -> float | None:
        defined = [value for score in scores if (value := getattr(score, metric)) is not None]
        return statistics.fmean(defined) if defined else None

    return Means(**{metric: mean(metric) for metric in Means.__struct_fields__})
