"""The L1 losses: source and target reconstruction, and identity."""

from torch import Tensor


def reconstruction_loss(restored: Tensor, original: Tensor) -> Tensor:
    """Eq. 1 and 5, as a mean over pixels. Both images are (B, C, H, W)."""
    return (restored.float() - original.float()).abs().mean()


def identity_loss(translated: Tensor, translated_again: Tensor) -> Tensor:
    """Eq. 12: the source networks should leave a source-like image as it is."""
    return reconstruction_loss(translated_again, translated)
