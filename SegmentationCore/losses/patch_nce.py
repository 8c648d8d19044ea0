"""The contrastive loss that keeps anatomy in place during translation."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor


def patch_nce_loss(
    queries: Sequence[Tensor],
    keys: Sequence[Tensor],
    *,
    patches: int,
    temperature: float,
    summed: bool = False,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Eq. 6 and 7, on unit-length features and averaged over patches and levels, as in CUT.

    Args:
        queries: Per level, (B, C, H, W) features of the translated image.
        keys: The same of the original. The key at a query's own place is its positive, and the
            keys at the image's other sampled places are its negatives.
        summed: Sum over patches and levels instead, as eq. 6 is written.
    """
    losses = []
    for query, key in zip(queries, keys, strict=True):
        order = torch.randperm(query[0, 0].numel(), generator=generator, device=query.device)
        query, key = (
            F.normalize(features.flatten(2)[:, :, order[:patches]].float(), dim=1)
            for features in (query, key)
        )
        similarity = (query.transpose(1, 2) @ key).float() / temperature
        by_patch = -similarity.log_softmax(dim=2).diagonal(dim1=1, dim2=2)
        losses.append(by_patch.sum(dim=1).mean() if summed else by_patch.mean())
    return torch.stack(losses).sum() if summed else torch.stack(losses).mean()
