"""Running a route of networks over every slice of a volume."""

from collections.abc import Callable, Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from SegmentationCore.device import Device
from SegmentationCore.geometry.intensity import for_networks, from_networks
from SegmentationCore.inference.detail import with_detail
from SegmentationCore.models.description import Route, Stage
from SegmentationCore.networks.decoder import Decoder

_CPU_BATCH = 4
_GPU_BATCH = 64


class Predictor:
    def __init__(self, networks: nn.ModuleDict, stage: Stage, device: Device) -> None:
        self.stage = stage
        self._networks = device.place(networks).eval()
        self._device, self._batch = device, _GPU_BATCH if device.is_gpu else _CPU_BATCH

    def probabilities(self, volume: Tensor, slices: Sequence[int] | None = None) -> Tensor:
        """(Z, Y, X) in 0..1, or just some slices of it, to (C, Z, Y, X)."""
        route, slices = self.stage.route, slices or range(len(volume))
        return self._run(volume, slices, route, lambda logits: logits.softmax(dim=1))

    def translation(self, volume: Tensor, slices: Sequence[int] | None = None) -> Tensor:
        """(Z, Y, X) in 0..1, or just some slices of it, as the source modality would show it."""
        route, slices = self.stage.translation_route, slices or range(len(volume))
        middle = self.stage.grid.offsets.index(0)
        translated = self._run(volume, slices, route, lambda images: images[:, middle, None])[0]
        return with_detail(from_networks(translated, self.stage.grid), volume[list(slices)])

    @torch.no_grad()
    def feature_map(self, frames: Tensor) -> Tensor:
        """How strongly the segmenter's last hidden layer responds to (N, Y, X), in 0..1."""
        encoder, segmenter = (self._networks[name] for name in self.stage.route)
        hidden = cast(Decoder, segmenter).hidden(encoder(self._device.feed(frames[:, None])))
        strength = F.interpolate(hidden.mean(1, keepdim=True), frames.shape[1:], mode="bilinear")
        strength -= strength.min()
        return (strength / strength.max().clamp(min=1e-9))[:, 0].cpu()

    @torch.no_grad()
    def _run(
        self,
        volume: Tensor,
        slices: Sequence[int],
        route: Route,
        finish: Callable[[Tensor], Tensor],
    ) -> Tensor:
        offsets = torch.tensor(self.stage.grid.offsets)
        result, start = torch.empty(0), 0
        while start < len(slices):
            stacks = torch.tensor(slices[start : start + self._batch])[:, None] + offsets
            try:
                values = self._through(route, volume[stacks.clamp(0, len(volume) - 1)])
                finished = finish(values.float()).transpose(0, 1)
            except torch.cuda.OutOfMemoryError:
                if len(stacks) == 1:
                    raise
                self._batch = len(stacks) // 2
                continue
            if not len(result):
                result = torch.empty(len(finished), len(slices), *volume.shape[1:])
            result[:, start : start + len(stacks)] = finished.cpu()
            start += len(stacks)
        return result

    def _through(self, route: Route, images: Tensor) -> Tensor:
        values = for_networks(self._device.feed(images), self.stage.grid)
        with self._device.autocast():
            for name in route:
                values = self._networks[name](values)
        return values
