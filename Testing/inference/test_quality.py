import numpy as np
import pytest
import torch

from SegmentationCore.inference.pieces import Expected
from SegmentationCore.inference.quality import judge

WHOLE = np.s_[2:12, 0:40, 0:40]


@pytest.mark.parametrize(
    ("parts", "sureness", "score", "flags"),
    [
        ([WHOLE], 1.0, 1.0, ()),
        ([WHOLE], 0.52, 2 * 520 / 1520, ("spleen: the model is unsure of it",)),
        ([WHOLE, np.s_[2:7, 0:40, 50:90]], 1.0, 2 * 1000 / 2500, ()),
        ([np.s_[2:3, 0:40, 0:40]], 1.0, 0.25, ("spleen: 10% of the usual volume",)),
        ([np.s_[0:10, 0:40, 0:40]], 1.0, 1.0, ("spleen: cut off by the scan",)),
        ([WHOLE, np.s_[0:2, 0:2, 0:2]], 1.0, 1.0, ()),
        ([], 1.0, 0.0, ("spleen: not found",)),
    ],
)
def test_doubt_strays_and_odd_sizes_lower_the_score(parts, sureness, score, flags):
    probability = torch.zeros(14, 40, 90)
    for part in parts:
        probability[part] = sureness
    quality = judge(torch.stack([1 - probability, probability]), [Expected("spleen", 1, 16000)])
    assert (quality.confidences[0], quality.flags) == (pytest.approx(score), flags)


def test_a_stray_piece_does_not_count_against_the_result_that_leaves_it_out():
    def judged(*parts):
        probability = torch.zeros(14, 40, 90)
        for part in parts:
            probability[part] = 0.8
        return judge(torch.stack([1 - probability, probability]), [Expected("spleen", 1, 16000)])

    alone, with_stray = judged(WHOLE), judged(WHOLE, np.s_[2:11, 0:40, 50:90])
    assert (with_stray.score, with_stray.flags) == (pytest.approx(alone.score), ())
    assert with_stray.confidences < alone.confidences


def test_a_thin_structure_scores_lower_however_sure_the_network_is():
    def judged(rows, columns):
        probability = torch.zeros(1, 20, 200)
        probability[:, :rows, :columns] = 1
        return judge(torch.stack([1 - probability, probability]), [Expected("wall", 1, 400)])

    square, strip = judged(20, 20), judged(2, 200)
    assert square.confidences == strip.confidences == (1.0,)
    assert (square.score, square.flags) == (pytest.approx(10 / 11.5), ())
    assert strip.flags == ("wall: too thin to outline reliably",)


@pytest.mark.parametrize(
    ("liver", "kidney", "sureness", "is_thin", "look_alikes"),
    [
        (np.s_[2:12], np.s_[4:6], 0.55, False, (2,)),
        (np.s_[2:12], np.s_[4:6], 0.95, False, ()),
        (np.s_[2:12], np.s_[2:12], 0.55, False, ()),
        (np.s_[4:7], np.s_[4:6], 0.55, False, ()),
        (np.s_[2:12], np.s_[0:2], 0.55, False, ()),
        (np.s_[2:12], np.s_[4:6], 0.55, True, ()),
    ],
    ids=["absent", "small but sure", "unsure but whole", "child", "cut off", "thin"],
)
def test_only_a_small_unsure_piece_is_a_look_alike(liver, kidney, sureness, is_thin, look_alikes):
    probabilities = torch.zeros(3, 14, 20, 50)
    probabilities[1, liver, :, :20], probabilities[2, kidney, :, 30:] = 1, sureness
    probabilities[0] = 1 - probabilities.sum(dim=0)
    quality = judge(
        probabilities, [Expected("liver", 1, 4000), Expected("kidney", 1, 4000, is_thin)]
    )
    assert quality.look_alikes == look_alikes
    assert (quality.scores[1] == 0) == bool(look_alikes)


@pytest.mark.parametrize(("sureness", "small_ratio"), [(1.0, 1.0), (0.55, 0.1)])
def test_a_small_piece_stays_if_it_is_sure_or_the_source_had_such(sureness, small_ratio):
    probability = torch.zeros(14, 20, 50)
    probability[4:6, :, :20], probability[4:12, :, 30:] = sureness, 0.4
    expected = Expected("tumour", 1, 8000, small_ratio=small_ratio)
    assert judge(torch.stack([1 - probability, probability]), [expected]).look_alikes == ()


@pytest.mark.parametrize(
    ("slices", "sureness", "look_alikes"),
    [(np.s_[4:9], 0.92, (2,)), (np.s_[4:9], 0.97, ()), (np.s_[0:5], 0.92, ())],
    ids=["another part of the body", "a sure organ", "a tip at the end of the scan"],
)
def test_a_scan_that_shows_little_and_nothing_surely_is_empty(slices, sureness, look_alikes):
    probabilities = torch.zeros(3, 14, 20, 50)
    probabilities[2, slices, :, 30:] = sureness
    probabilities[0] = 1 - probabilities.sum(dim=0)
    anatomy = [Expected("liver", 1, 40000), Expected("kidney", 1, 4000)]
    assert judge(probabilities, anatomy).look_alikes == look_alikes
