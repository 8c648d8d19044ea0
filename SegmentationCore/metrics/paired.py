"""Whether one set of predictions beats another on the same cases."""

import numpy as np
from scipy.stats import wilcoxon

from SegmentationCore.geometry.image import Array
from SegmentationCore.metrics.results import Evaluation, Means, PairedTest, Scores

# What one side scores where it rightly leaves out an absent structure that the other predicts.
_AGREED = {"dice": 1.0, "nsd": 1.0, "assd": None, "hd95": None}


def paired_tests(ours: Evaluation, others: Evaluation) -> dict[str, PairedTest]:
    """A test per metric. The case is the unit, because one patient's organs are not independent."""
    tests = {}
    for metric in Means.__struct_fields__:
        cases = ((scores, others.cases[case]) for case, scores in ours.cases.items())
        pairs = np.array([means for case in cases if (means := _case_means(metric, *case))])
        if len(pairs):
            differences = pairs[:, 0] - pairs[:, 1]
            tests[metric] = PairedTest(
                other=float(pairs[:, 1].mean()),
                difference=float(differences.mean()),
                p_value=signed_rank_p(differences),
                cases=len(pairs),
            )
    return tests


def signed_rank_p(differences: Array) -> float:
    changed = differences[differences != 0]
    return float(wilcoxon(changed).pvalue) if len(changed) else 1.0


def _case_means(metric: str, ours: dict[str, Scores], others: dict[str, Scores]) -> list[float]:
    """Both means are over the same structures, or missing a hard one would shorten distances."""
    pairs = [
        [
            getattr(side[name], metric) if name in side else _AGREED[metric]
            for side in (ours, others)
        ]
        for name in ours | others
    ]
    defined = [pair for pair in pairs if None not in pair]
    return list(np.array(defined, float).mean(axis=0)) if defined else []
