"""Cross-entropy and Dice for labels that may annotate only some structures."""

import torch
from torch import Tensor

# A small structure counts in the cross-entropy as if it filled this share of the batch.
_LEAST_SHARE = 0.002


def segmentation_losses(
    logits: Tensor, classes: Tensor, known: Tensor, largest_weight: float = 10
) -> tuple[Tensor, Tensor]:
    """Cross-entropy (eq. 4), and one minus the batch's soft Dice averaged over structures.

    Args:
        logits: (B, C, H, W). Class 0 is the background.
        classes: (B, H, W), int64.
        known: (B, C), whether the sample's labels annotate the class. What they call background
            may be any class that they do not annotate, so those are merged into it.
    """
    probabilities = logits.float().softmax(dim=1).flatten(2)
    classes = classes.flatten(1)
    structures = torch.arange(known.shape[1], device=known.device) > 0
    scored = (known & structures).float()

    of_label = probabilities.gather(1, classes[:, None])[:, 0]
    unannotated = (probabilities * (1 - scored)[:, :, None]).sum(dim=1)
    labelled = torch.zeros_like(scored).scatter_add(1, classes, torch.ones_like(of_label))
    counts = labelled.sum(dim=0)
    weights = (_LEAST_SHARE * classes.numel() / counts).clamp(1, largest_weight)
    surprise = -(torch.where(classes == 0, unannotated, of_label) + 1e-12).log()
    cross_entropy = (weights[classes] * surprise).mean()

    overlap = torch.zeros_like(scored).scatter_add(1, classes, of_label)
    # Dice on a structure that the batch does not show would reward never predicting it.
    scored = scored * (counts > 0)
    sizes = ((probabilities.sum(dim=2) + labelled) * scored).sum(dim=0)
    dice = (2 * (overlap * scored).sum(dim=0) + 1) / (sizes + 1)
    return cross_entropy, 1 - dice[1:].mean()
