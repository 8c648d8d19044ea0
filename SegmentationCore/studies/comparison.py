"""From every case's scores to the figures of a paper's table. The patient is the unit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from SegmentationCore.metrics.paired import signed_rank_p
from SegmentationCore.results import Figure

METRICS = ("dice", "assd")
_CONFIDENCE = 0.95


def compare_variants(scores: pd.DataFrame, reference: str) -> list[Figure]:
    """`scores` has variant, seed, patient, case, structure and the metrics, NaN if undefined."""
    return [figure for metric in METRICS for figure in _figures(scores, metric, reference)]


def _figures(scores: pd.DataFrame, metric: str, reference: str) -> Iterator[Figure]:
    structures = list(scores.structure.unique())
    by_variant, paired = (
        {
            variant: own.groupby(["seed", "patient", "structure"])[metric].mean()
            for variant, own in each.groupby("variant", sort=False)
        }
        for each in (scores, _with_agreed_absences(scores))
    )
    for structure in [*structures, None]:
        chosen = structures if structure is None else [structure]
        parts, pairs = (
            {name: each[each.index.isin(chosen, level=2)] for name, each in values.items()}
            for values in (by_variant, paired)
        )
        differences = {
            # Undefined on either side drops out, or missing a hard organ would shorten distances.
            name: _by("patient", own - pairs[reference])
            for name, own in pairs.items()
            if name != reference
        }
        p_values = {name: signed_rank_p(d.to_numpy()) for name, d in differences.items() if len(d)}
        adjusted = _holm(p_values)
        for name, own in parts.items():
            values, by_seed = _by("patient", own), _by("seed", own)
            low, high = _interval(values, 1 if metric == "dice" else np.inf)
            yield Figure(
                variant=name,
                structure=structure,
                metric=metric,
                mean=_number(values.mean()),
                sd=_number(values.std()),
                ci_low=low,
                ci_high=high,
                patients=len(values),
                undefined=int(own.isna().sum()),
                seed_sd=_number(by_seed.std()),
                difference=_number(differences[name].mean()) if name in p_values else None,
                p_value=p_values.get(name),
                p_holm=adjusted.get(name),
            )


def _with_agreed_absences(scores: pd.DataFrame) -> pd.DataFrame:
    """Where one run invents an absent structure, the others are right to have no score for it."""
    runs, places = (
        scores[columns].drop_duplicates()
        for columns in (["variant", "seed"], ["patient", "case", "structure"])
    )
    return runs.merge(places, how="cross").merge(scores, how="left").fillna({"dice": 1.0})


def _by(unit: str, values: pd.Series) -> pd.Series:
    return values.groupby(["seed", "patient"]).mean().groupby(unit).mean().dropna()


def _interval(values: pd.Series, most: float) -> tuple[float | None, float | None]:
    if len(values) < 2:
        return None, None
    reach = stats.t.ppf((1 + _CONFIDENCE) / 2, len(values) - 1) * values.sem()
    return max(float(values.mean() - reach), 0.0), min(float(values.mean() + reach), float(most))


def _holm(p_values: dict[str, float]) -> dict[str, float]:
    names = sorted(p_values, key=p_values.__getitem__)
    scaled = [p_values[name] * (len(names) - rank) for rank, name in enumerate(names)]
    return dict(zip(names, np.maximum.accumulate(scaled).clip(max=1).tolist(), strict=True))


def _number(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
