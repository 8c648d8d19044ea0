"""Scanner values to the 0..1 range of the working grid, with air at 0."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from SegmentationCore.geometry.grid_spec import GridSpec, VolumeGridSpec
from SegmentationCore.geometry.image import Array
from SegmentationCore.settings import Modality


@dataclass(frozen=True)
class IntensityWindow:
    low: float
    high: float

    @classmethod
    def of(
        cls, voxels: Array, modality: Modality, ct_window: tuple[float, float]
    ) -> "IntensityWindow":
        if modality == "ct":
            return cls(*ct_window)
        sample = voxels[:, ::2, ::2].astype(np.float32)
        sample = sample[np.isfinite(sample)]
        # Taking the top from tissue alone makes it independent of how much air is in view.
        tissue = sample[sample >= sample.mean()]
        return cls(float(np.percentile(sample, 1)), float(np.percentile(tissue, 99)))

    def normalise_(self, values: Tensor) -> Tensor:
        scaled = values.sub_(self.low).div_(max(self.high - self.low, 1e-12))
        return scaled.nan_to_num_(nan=0.0).clamp_(0, 1)


def for_networks(images: Tensor, spec: GridSpec) -> Tensor:
    """From 0..1 to the range that the model's networks take and give."""
    return 2 * images - 1 if isinstance(spec, VolumeGridSpec) and spec.black else images


def from_networks(images: Tensor, spec: GridSpec) -> Tensor:
    return (images + 1) / 2 if isinstance(spec, VolumeGridSpec) and spec.black else images
