"""Scanner values to the 0..1 range that networks see, with air at 0."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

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
