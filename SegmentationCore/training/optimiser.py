"""The optimisers. By default, Muon for the hidden convolutions and AdamW for all else."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

Rate = float | Tensor

_MOMENTUM = 0.9
# The quintic of Jordan et al. (2024), which drives every singular value towards 1.
_QUINTIC = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 4
_ADAMW_UPDATE_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Momentum with each layer's update made orthogonal, so that rare directions learn too.

    Updates are scaled to the size of AdamW's, which lets the two share a learning rate.
    """

    def __init__(self, weights: Iterable[Tensor], *, lr: Rate, weight_decay: float) -> None:
        # Layers of one width are made orthogonal together.
        by_width = defaultdict(list)
        for weight in weights:
            by_width[len(weight)].append(weight)
        groups = [{"params": each} for each in by_width.values()]
        super().__init__(groups, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            weights = [weight for weight in group["params"] if weight.grad is not None]
            if not weights:
                continue
            for weight in weights:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
            momenta = [self.state[weight]["momentum"] for weight in weights]
            gradients = [weight.grad for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            directions = [
                direction.permute(0, 2, 3, 1)
                for direction in torch._foreach_lerp(gradients, momenta, _MOMENTUM)
            ]
            matrices = [direction.flatten(1) for direction in directions]
            # Scaling these small matrices spares two passes over the wide ones.
            updates = [
                whitening * (group["lr"] * _ADAMW_UPDATE_SIZE * max(matrix.shape) ** 0.5) @ matrix
                for whitening, matrix in zip(_whitenings(matrices), matrices, strict=True)
            ]
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(
                weights,
                [
                    update.view(direction.shape).permute(0, 3, 1, 2)
                    for update, direction in zip(updates, directions, strict=True)
                ],
            )


class Optimisers:
    """With `recordable`, all state stays on the weights' GPU, the learning rate included."""

    def __init__(
        self, networks: nn.Module, *, kind: str, weight_decay: float, recordable: bool
    ) -> None:
        weights = list(networks.parameters())
        self._rate: Rate = weights[0].new_zeros(()) if recordable else 0.0
        shared: dict[str, Any] = {"lr": self._rate, "weight_decay": weight_decay}
        options = shared | ({"capturable": True} if recordable else {})
        hidden = [w for w in weights if kind == "muon" and w.ndim == 4 and w.shape[2] == 3]
        others = [w for w in weights if not any(w is taken for taken in hidden)]
        self.each: list[torch.optim.Optimizer] = [
            torch.optim.RMSprop(others, **options)
            if kind == "rmsprop"
            else torch.optim.AdamW(
                others,
                betas=(0.9, 0.99 if kind == "muon" else 0.999),
                fused=torch.__version__ >= "2.4",
                **options,
            )
        ]
        if hidden:
            self.each.append(Muon(hidden, **shared))

    def state(self) -> dict[str, Tensor]:
        return {
            f"{number}.{index}.{name}": value
            for number, optimiser in enumerate(self.each)
            for index, own in optimiser.state_dict()["state"].items()
            for name, value in own.items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        wholes = [optimiser.state_dict() for optimiser in self.each]
        weights = [[w for group in o.param_groups for w in group["params"]] for o in self.each]
        for key, value in state.items():
            *place, name = key.split(".")
            number, index = map(int, place)
            # Fused steps take a moment to be laid out as its weight is.
            like = weights[number][index] if value.ndim else value
            wholes[number]["state"].setdefault(index, {})[name] = torch.empty_like(like).copy_(
                value
            )
        for optimiser, whole in zip(self.each, wholes, strict=True):
            optimiser.load_state_dict(whole)

    def set_rate(self, rate: float) -> None:
        self._rate = self._rate.fill_(rate) if isinstance(self._rate, Tensor) else rate
        for optimiser in self.each:
            for group in optimiser.param_groups:
                group["lr"] = self._rate


def _whitenings(matrices: list[Tensor]) -> Tensor:
    """For each matrix, the square one that makes it orthogonal."""
    a, b, c = _QUINTIC
    # Iterating on the small Gram matrices touches the wide ones only twice.
    grams = torch.stack([matrix @ matrix.T for matrix in matrices])
    squared_norms = grams.diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None] + 1e-24
    grams /= squared_norms
    identity = total = torch.eye(grams.shape[1], device=grams.device)
    for iteration in range(_ITERATIONS):
        factor = torch.baddbmm(grams, grams, grams, beta=b, alpha=c).add_(identity, alpha=a)
        total = factor @ total if iteration else factor
        if iteration < _ITERATIONS - 1:
            grams = factor @ grams @ factor
    return total * squared_norms.rsqrt()
