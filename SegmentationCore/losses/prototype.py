"""Alignment of target features with the source classifier's prototypes."""

import torch.nn.functional as F
from torch import Tensor


def prototype_loss(
    features: Tensor, prototypes: Tensor, prior: Tensor, *, temperature: float
) -> tuple[Tensor, Tensor]:
    """Eq. 8 and 9.

    Args:
        features: (B, F, H, W).
        prototypes: (C, F).
        prior: (C,), the share of each class in the target domain.

    Returns:
        The loss, and the (C,) share of each class in this batch, from which to update the prior.
    """
    points = features.flatten(2).float()
    affinity = (prototypes @ points).float() / temperature
    transition = (affinity + prior.clamp(min=1e-8).log()[:, None]).softmax(dim=1)
    distance = 1 - (F.normalize(prototypes, dim=1) @ F.normalize(points, dim=1)).float()
    return (distance * transition).sum(dim=1).mean(), transition.detach().mean(dim=(0, 2))
