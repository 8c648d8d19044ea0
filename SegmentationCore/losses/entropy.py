"""Entropy minimisation, the usual baseline for source-free adaptation."""

from torch import Tensor


def entropy_loss(logits: Tensor) -> Tensor:
    """The mean over pixels of the entropy of (B, C, H, W), in nats."""
    logarithms = logits.float().log_softmax(dim=1)
    return -(logarithms.exp() * logarithms).sum(dim=1).mean()
