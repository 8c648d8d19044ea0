"""The echo paper's Gaze Balance Loss."""

import torch
from torch import Tensor

_LEAST = 1e-6


def gaze_balance_loss(probability: Tensor, labels: Tensor, weight: Tensor) -> Tensor:
    """Eq. 2 as written, for each sample: (B,) from three (B, H, W).

    Where `labels` is true, log(w·ŷ) is log w + log ŷ, so gaze changes no gradient there.
    """
    weighted = (weight * probability).clamp(_LEAST, 1 - _LEAST)
    return -torch.where(labels, weighted, 1 - weighted).log().mean(dim=(1, 2))
