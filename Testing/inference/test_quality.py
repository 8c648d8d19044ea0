import numpy as np
import pytest
import torch

from SegmentationCore.inference.pieces import Expected
from SegmentationCore.inference.quality import judge

WHOLE = np.s_[2:12, 0:10, 0:10]


@pytest.mark.parametrize(
    ("parts", "sureness", "score", "flags"),
    [
        ([WHOLE], 1.0, 1.0, ()),
        ([WHOLE], 0.6, 2 * 600 / 1600, ("spleen: the model is unsure of it",)),
        ([WHOLE, np.s_[2:7, 0:10, 20:30]], 1.0, 2 * 1000 / 2500, ()),
        ([np.s_[2:3, 0:10, 0:10]], 1.0, 0.25, ("spleen: 10% of the usual volume",)),
        ([np.s_[0:10, 0:10, 0:10]], 1.0, 1.0, ("spleen: cut off by the scan",)),
        ([WHOLE, np.s_[0:2, 0:2, 0:2]], 1.0, 1.0, ()),
        ([], 1.0, 0.0, ("spleen: not found",)),
    ],
)
def test_doubt_strays_and_odd_sizes_lower_the_score(parts, sureness, score, flags):
    probability = torch.zeros(14, 10, 30)
    for part in parts:
        probability[part] = sureness
    quality = judge(torch.stack([1 - probability, probability]), [Expected("spleen", 1, 1000)])
    assert (quality.score, quality.flags) == (pytest.approx(score), flags)
