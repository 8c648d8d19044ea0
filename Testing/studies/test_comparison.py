import numpy as np
import pandas as pd
import pytest
from scipy import stats

from SegmentationCore.studies.comparison import compare_variants

DICE = np.array([0.5, 0.6, 0.65, 0.7, 0.8, 0.9])
GAINS = np.array([0.01, 0.02, 0.03, 0.04, 0.05, 0.06])


def figures(rows):
    columns = ["variant", "seed", "patient", "case", "structure", "dice", "assd"]
    found = compare_variants(pd.DataFrame(rows, columns=columns), "a")
    return {(f.variant, f.structure, f.metric): f for f in found}


def test_seeds_and_repeated_frames_add_no_patients():
    found = figures(
        (variant, seed, patient, f"{patient}_{frame}", "wall", dice + 0.01 * seed, 1.0)
        for variant, values in {"a": DICE, "b": DICE + GAINS, "c": DICE}.items()
        for seed in (-1, 1)
        for patient, dice in enumerate(values)
        for frame in range(1 + 9 * (patient == 0))
    )
    own, other = found["a", "wall", "dice"], found["b", None, "dice"]
    assert (own.mean, own.sd, own.patients) == pytest.approx((DICE.mean(), DICE.std(ddof=1), 6))
    interval = stats.ttest_1samp(DICE, 0).confidence_interval()
    assert (own.ci_low, own.ci_high) == pytest.approx(interval)
    assert own.seed_sd == pytest.approx(0.01 * 2**0.5)
    assert own.p_value is None
    assert (other.difference, other.p_value, other.p_holm) == pytest.approx((0.035, 1 / 32, 1 / 16))
    assert found["c", None, "dice"].p_value == 1


def test_inventing_an_absent_structure_counts_against_a_variant():
    found = figures(
        [
            ("a", 0, 1, 1, "liver", 0.9, 1.0),
            ("b", 0, 1, 1, "liver", 0.9, 1.0),
            ("b", 0, 1, 1, "spleen", 0.0, np.nan),
        ]
    )
    assert found["b", None, "dice"].difference == pytest.approx(-0.5)
    assert (found["a", None, "dice"].mean, found["a", "spleen", "dice"].mean) == (0.9, None)


def test_missing_a_hard_structure_does_not_win_on_distance():
    distances = {"a": {"easy": 1.0, "hard": 9.0}, "b": {"easy": 2.0, "hard": np.nan}}
    found = figures(
        (variant, 0, patient, patient, structure, 0.5, assd)
        for variant, own in distances.items()
        for patient in range(3)
        for structure, assd in own.items()
    )
    assert (found["b", None, "assd"].difference, found["b", None, "assd"].undefined) == (1, 3)
    assert found["b", "hard", "assd"].mean is None
