"""Whether one set of predictions beats another on the same cases."""

import numpy as np
from scipy.stats import wilcoxon

from SegmentationCore.metrics.results import Evaluation, Means, PairedTest, mean_of


def paired_tests(ours: Evaluation, others: Evaluation) -> dict[str, PairedTest]:
    """A test per metric. The case is the unit, because one patient's organs are not independent."""
    means = [
        (mean_of(list(scores.values())), mean_of(list(others.cases[case].values())))
        for case, scores in ours.cases.items()
    ]
    tests = {}
    for metric in Means.__struct_fields__:
        pairs = np.array([[getattr(mean, metric) for mean in pair] for pair in means], float)
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        if len(pairs):
            differences = pairs[:, 0] - pairs[:, 1]
            changed = differences[differences != 0]
            tests[metric] = PairedTest(
                other=float(pairs[:, 1].mean()),
                difference=float(differences.mean()),
                p_value=float(wilcoxon(changed).pvalue) if len(changed) else 1.0,
                cases=len(pairs),
            )
    return tests
