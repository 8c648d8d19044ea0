"""Keeping a cine's result from flickering."""

import torch
import torch.nn.functional as F
from torch import Tensor

_PASSES = 2
# Correlations between frames, below which they are unrelated and above which they are one motion.
_UNRELATED, _CONTINUOUS = 0.8, 0.9


def steady_(probabilities: Tensor, frames: Tensor) -> Tensor:
    """Blend (C, T, Y, X) over time, in place, except across a cut in the (T, Y, X) frames.

    Each frame takes as much from the one before as from the one after, so nothing lags.
    """
    if len(frames) < 3:
        return probabilities
    coarse = F.avg_pool2d(frames, 4).flatten(1)
    coarse = coarse[:, coarse.amax(dim=0) > 0]
    coarse = F.normalize(coarse - coarse.mean(dim=1, keepdim=True))
    likeness = (coarse[1:] * coarse[:-1]).sum(dim=1)
    continuity = ((likeness - _UNRELATED) / (_CONTINUOUS - _UNRELATED)).clamp(0, 1)
    weight = torch.minimum(continuity[1:], continuity[:-1])[:, None, None] / 2
    for channel in probabilities:
        for _ in range(_PASSES):
            channel[1:-1].lerp_((channel[:-2] + channel[2:]) / 2, weight)
    return probabilities
