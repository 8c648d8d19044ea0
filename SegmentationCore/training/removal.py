"""Samples from which a structure is gone, so that its usual place is not proof of it."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

_BRIGHTEST_FILLING = 0.1
_LARGEST_NOISE = 0.015
# A structure that is dark by nature, such as a lung, would look the same with and without.
_LEAST_CONTRAST = 0.05


def remove_structures_(batch: Batch, share: float, random: Randomness) -> None:
    """In about `share` of the samples, turn one structure into dark background."""
    count = math.ceil(share * len(batch.images))
    if not count:
        return
    images, classes = batch.images[-count:], batch.classes[-count:]
    level = random.uniform(0, _BRIGHTEST_FILLING, count, 1, 1, 1)
    above = (images - level - _LEAST_CONTRAST).flatten(1)
    contrast = above.new_zeros(count, batch.known.shape[1])
    contrast.scatter_add_(1, classes.flatten(1), above)
    lots = (contrast[:, 1:] > 0) * random.uniform(0, 1, *contrast[:, 1:].shape)
    best, chosen = (each.view_as(level) for each in lots.max(dim=1))
    wanted = (best > 0) & random.chance(share * len(batch.images) / count, *level.shape)

    gone = (classes == chosen + 1) & wanted
    rim = _dilated(gone) & (classes == 0)
    gone |= rim & random.chance(0.5, *level.shape)
    noise = random.normal(*images.shape) * random.uniform(0, _LARGEST_NOISE, *level.shape)
    images.copy_(torch.where(gone, (level + noise).clamp(min=0), images))
    classes.masked_fill_(gone, 0)


def _dilated(masks: Tensor) -> Tensor:
    """By one pixel. Max pooling takes ten times as long."""
    padded = F.pad(masks, (1, 1, 1, 1))
    wider = padded[..., :-2] | padded[..., 1:-1] | padded[..., 2:]
    return wider[..., :-2, :] | wider[..., 1:-1, :] | wider[..., 2:, :]
