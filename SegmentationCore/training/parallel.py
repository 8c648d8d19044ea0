"""Training in several processes, each on its share of every batch."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import TypeVar

import torch
from msgspec.structs import replace
from torch import Tensor, distributed, nn

from SegmentationCore.device import Device
from SegmentationCore.settings import TrainingSettings
from SegmentationCore.team import TEAM

Settings = TypeVar("Settings", bound=TrainingSettings)
LossTerms = Callable[..., dict[str, Tensor]]


def with_batches_times(settings: Settings, factor: Fraction) -> Settings:
    """Rounded up."""
    names = {"batch_size", "translation_batch_size"} & set(settings.__struct_fields__)
    return replace(settings, **{n: math.ceil(getattr(settings, n) * factor) for n in names})


class _Objective(nn.Module):
    def __init__(self, trained: nn.Module, losses: LossTerms) -> None:
        super().__init__()
        self.trained, self.forward = trained, losses


class Parallel:
    """Gives a recipe's losses, whose gradients are then averaged over the processes."""

    def __init__(self, trained: nn.Module, losses: LossTerms, device: Device) -> None:
        self._group = None
        if device.is_gpu:
            torch.cuda.set_device(device.where)
            if distributed.is_nccl_available():
                self._group = distributed.new_group(backend="nccl")
        self._statistics = [each for each in trained.buffers() if each.is_floating_point()]
        # A loss with no weight leaves some weights out, but the same ones in every step.
        self.losses: LossTerms = nn.parallel.DistributedDataParallel(
            _Objective(trained, losses),
            process_group=self._group,
            static_graph=True,
        )

    def pool_statistics(self) -> None:
        """Batch norms' and priors', so that every process has the same model after a step."""
        if self._statistics:
            pooled = nn.utils.parameters_to_vector(self._statistics) / TEAM.size
            distributed.all_reduce(pooled, group=self._group)
            sizes = [each.numel() for each in self._statistics]
            torch._foreach_copy_(self._statistics, pooled.split(sizes))
