"""The optimisers. By default, Muon for the hidden convolutions and AdamW for all else."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
# The quintic of Jordan et al. (2024), which drives every singular value towards 1.
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_ADAMW_UPDATE_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Momentum with each layer's update made orthogonal, so that rare directions learn too.

    Updates are scaled to the size of AdamW's, which lets the two share a learning rate.
    """

    def __init__(self, weights: Iterable[Tensor], *, weight_decay: float) -> None:
        super().__init__(weights, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not (state := self.state[weight]):
                state["momentum"] = torch.zeros_like(weight)
            momentum = state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
            direction = weight.grad.lerp(momentum, _MOMENTUM).permute(0, 2, 3, 1)
            update = _orthogonalised(direction.flatten(1))
            size = group["lr"] * _ADAMW_UPDATE_SIZE * max(update.shape) ** 0.5
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(update.view(direction.shape).permute(0, 3, 1, 2), alpha=size)


def make_optimisers(
    networks: nn.Module, *, kind: str, weight_decay: float
) -> list[torch.optim.Optimizer]:
    weights = list(networks.parameters())
    if kind == "rmsprop":
        return [torch.optim.RMSprop(weights, weight_decay=weight_decay)]
    hidden = [w for w in weights if kind == "muon" and w.ndim == 4 and w.shape[2] == 3]
    others = [w for w in weights if not any(w is taken for taken in hidden)]
    fused = torch.__version__ >= "2.4"
    adamw = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=weight_decay, fused=fused)
    return [adamw, Muon(hidden, weight_decay=weight_decay)] if hidden else [adamw]


def _orthogonalised(matrix: Tensor) -> Tensor:
    a, b, c = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    # Iterating on the small Gram matrix touches the wide one only twice.
    gram = matrix @ matrix.T
    identity = total = torch.eye(len(gram), device=gram.device)
    for iteration in range(_ITERATIONS):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c).add_(identity, alpha=a)
        total = factor @ total if iteration else factor
        if iteration < _ITERATIONS - 1:
            gram = factor @ gram @ factor
    return total @ matrix
