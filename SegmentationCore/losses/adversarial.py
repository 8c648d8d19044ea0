"""Least-squares adversarial losses over the discriminator's levels."""

from collections.abc import Sequence

import torch
from torch import Tensor


def discriminator_loss(on_real: Sequence[Tensor], on_generated: Sequence[Tensor]) -> Tensor:
    """Eq. 2. Each argument holds a verdict map per level."""
    return _distance(on_real, 1.0) + _distance(on_generated, 0.0)


def adversarial_loss(on_generated: Sequence[Tensor]) -> Tensor:
    """Eq. 3 and 10."""
    return _distance(on_generated, 1.0)


def _distance(verdicts: Sequence[Tensor], wanted: float) -> Tensor:
    return torch.stack([(level.float() - wanted).square().mean() for level in verdicts]).mean()
