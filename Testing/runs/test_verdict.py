import pytest

from SegmentationCore.runs.verdict import verdict
from SegmentationCore.training.self_training import Outcome


@pytest.mark.parametrize(
    ("after", "kept", "words"),
    [
        ((0.9, 0.9, 0.7), 1, ["probably helped", "0.800 to 0.833", "2 of 3 cases", "from 4 to 1"]),
        ((0.81, 0.81, 0.81), 1, ["changed little"]),
        ((1.0, 0.79, 0.79), 1, ["changed little", "1 of 3 cases"]),
        ((0.7, 0.7, 0.7), 1, ["did harm"]),
        ((0.7, 0.7, 0.7), 0, ["Kept the source weights", "reached 0.700"]),
    ],
)
def test_the_verdict_follows_the_evidence(after, kept, words):
    text = verdict(Outcome(((0.8, 0.8, 0.8), after), (4, 1), kept), has_labels=False)
    assert [each for each in words if each not in text] == []
