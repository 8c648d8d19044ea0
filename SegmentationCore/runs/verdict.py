"""Whether an adaptation probably helped, and on what evidence, in plain words."""

from SegmentationCore.training.self_training import Outcome

_CLEAR_GAIN = 1.02
_MOST_CASES = 2 / 3


def verdict(outcome: Outcome, *, has_labels: bool, has_gaze: bool = False) -> str:
    score = "label-free score" + (", with the fit to the gaze," if has_gaze else "")
    if has_labels:
        score = "score (Dice where labels were given, label-free elsewhere)"
    scores, kept = outcome.scores, outcome.kept_round
    if kept == 0:
        return (
            f"Adaptation did not help. Kept the source weights: their {score} is {scores[0]:.3f}, "
            f"and the best round reached {max(scores[1:]):.3f}."
        )
    before, after = outcome.case_scores[0], outcome.case_scores[kept]
    rose = sum(new > old for old, new in zip(before, after, strict=True))
    if scores[kept] < scores[0]:
        opinion = "probably did harm"
    elif scores[kept] > _CLEAR_GAIN * scores[0] and rose >= _MOST_CASES * len(before):
        opinion = "probably helped"
    else:
        opinion = "probably changed little"
    return (
        f"Adaptation {opinion}. Kept round {kept} of {len(scores) - 1}: the {score} went from "
        f"{scores[0]:.3f} to {scores[kept]:.3f}, and rose in {rose} of {len(before)} cases. "
        f"Flags went from {outcome.flags[0]} to {outcome.flags[kept]}. Training makes a model "
        "surer even of its errors, so compare the pictures too."
    )
