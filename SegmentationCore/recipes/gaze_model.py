"""How a reader's gaze scatters about the anatomy."""

from dataclasses import dataclass

import torch
from torch import Tensor

from SegmentationCore.geometry.blur import blur
from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze, gaze_likelihood_loss
from SegmentationCore.recipes.bending import Bend
from SegmentationCore.training.case_store import CaseStore, StoredCase

_ATTENTION_SPAN = 0.15  # A share of the window.


@dataclass(frozen=True)
class GazeModel:
    """Each gaze sample is on some structure, give or take the tracker's error, or is a stray.

    Attributes:
        looked_at: The class that gaze may move.
        shares: How much gaze each class draws. Class 0 stands for the strays.
        error: In pixels of the working grid.
        offset: The constant error along y and x, in those pixels.
        bend: What makes the teacher's predictions fit the gaze.
        misplaced: How the gaze as a whole seems to have been mapped wrongly, if it does.
    """

    looked_at: int
    shares: tuple[float, ...]
    error: float
    offset: tuple[float, float]
    bend: Bend
    misplaced: str | None

    def expected(self, probabilities: Tensor, heatmaps: Tensor, zoom: Tensor) -> Tensor:
        """The density of gaze, (B, H, W), from (B, C, H, W) that were enlarged by (B, 2)."""
        with torch.no_grad():
            others = [c for c in range(1, len(self.shares)) if c != self.looked_at]
            elsewhere = sum(self.shares[c] * as_density(probabilities[:, c]) for c in others)
        on = self.shares[self.looked_at] * as_density(probabilities[:, self.looked_at])
        density = expected_gaze(on + elsewhere, self.error * zoom, self.shares[0])
        # Readers favour some parts. Allowing for that keeps the other parts from being erased.
        with torch.no_grad():
            span = _ATTENTION_SPAN * max(heatmaps.shape[1:])
            attention = (blur(as_density(heatmaps), span) + 0.01) / blur(density, span)
        return as_density(attention * density)

    def agreement(self, store: CaseStore, case: StoredCase, probabilities: Tensor) -> float:
        """From 0 to 1: the likelihood of a frame's gaze, beside the highest that any map gives."""
        if case.gaze_offset is None:
            return 1.0
        heatmap = store.gaze(case)
        expected = self.expected(probabilities.transpose(0, 1), heatmap, torch.ones(1, 2))
        ideal = as_density(heatmap) + 1e-9
        return float(gaze_likelihood_loss(expected / ideal, heatmap).neg().exp())

    def remove_offset(self, store: CaseStore) -> None:
        for case in store.cases:
            if case.gaze_offset is not None:
                store.set_gaze(case, moved_back(store.gaze(case), self.offset))


def moved_back(heatmaps: Tensor, offset: tuple[float, float]) -> Tensor:
    def weights(size: int, by: float) -> Tensor:
        return (1 - (torch.arange(size)[:, None] + by - torch.arange(size)).abs()).clamp(min=0)

    return (
        weights(heatmaps.shape[1], offset[0]) @ heatmaps @ weights(heatmaps.shape[2], offset[1]).T
    )
