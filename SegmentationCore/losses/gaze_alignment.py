"""The echo paper's Gaze Augment Alignment."""

import math

import torch
from torch import Tensor


def gaze_augmented(teacher: Tensor, gaze: Tensor) -> Tensor:
    """Eq. 1: (B, 2d, h, w) from two (B, d, h, w). Gaze asks, and the teacher's features answer."""
    keys, queries = teacher.flatten(2), gaze.flatten(2)
    attention = (queries.mT @ keys / math.sqrt(keys.shape[1])).softmax(dim=2)
    return torch.cat([teacher, (keys @ attention.mT).view(teacher.shape)], dim=1)


def gaze_alignment_loss(student: Tensor, teacher: Tensor, gaze: Tensor) -> Tensor:
    """For each sample, the mean squared distance of (B, 2d, h, w) from eq. 1's features."""
    return (student - gaze_augmented(teacher.detach(), gaze)).square().mean(dim=(1, 2, 3))
