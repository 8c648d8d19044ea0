"""Recording a training step as a CUDA graph. Launching its kernels takes longer than they run."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor

from SegmentationCore.device import Device
from SegmentationCore.team import TEAM
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import Batch

Step = Callable[[Batch, Randomness], dict[str, Tensor]]

# Optimisers and cuDNN set themselves up in the first steps, which cannot be recorded.
_UNRECORDED_STEPS = 2


def can_replay(device: Device) -> bool:
    # Scaling fp16 gradients, and sharing any, takes a decision on the host at every step.
    is_steady = device.dtype != torch.float16 and TEAM.size == 1
    return device.is_gpu and is_steady and torch.__version__ >= "2.4"


class Replay:
    """Does what `step` does, as long as that keeps to the device and changes its state in place."""

    def __init__(self, step: Step, device: Device) -> None:
        self._step, self._calls = step, 0
        self._stream = torch.cuda.Stream(device.where)
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        self._calls += 1
        if self._calls <= _UNRECORDED_STEPS:
            torch.cuda.synchronize(self._stream.device)
            with torch.cuda.stream(self._stream):
                losses = self._step(batch, random)
            self._stream.synchronize()
            return losses
        if self._calls == _UNRECORDED_STEPS + 1:
            self._record(copy.deepcopy(batch), random)
        for name, recorded in vars(self._batch).items():
            if recorded is not None:
                recorded.copy_(getattr(batch, name))
        self._generator.set_state(random.generator.get_state())
        self._graph.replay()
        return {name: loss.clone() for name, loss in self._losses.items()}

    def _record(self, batch: Batch, random: Randomness) -> None:
        self._batch, self._generator = batch, random.generator
        self._graph.register_generator_state(self._generator)
        with (
            torch.cuda.device(self._stream.device),
            torch.cuda.graph(self._graph, stream=self._stream),
        ):
            self._losses = self._step(batch, random)
