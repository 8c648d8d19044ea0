"""How a reader's gaze scatters about the anatomy, estimated from the recording itself."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.blur import blur
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze, gaze_likelihood_loss
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.case_store import CaseStore, StoredCase

_FRAMES_SURVEYED = 200
# These four are shares of the window.
_ERRORS = np.geomspace(0.01, 0.1, 17)
_TYPICAL_ERROR = 0.03
_LARGEST_OFFSET = 0.1
_ATTENTION_SPAN = 0.15
_LEAST_STRAYS = 0.05
_FITTING_STEPS = 30


@dataclass(frozen=True)
class GazeModel:
    """Each gaze sample is on some structure, give or take the tracker's error, or is a stray.

    Attributes:
        looked_at: The class that gaze may move.
        shares: How much gaze each class draws. Class 0 stands for the strays.
        error: In pixels of the working grid.
        offset: The constant error along y and x, in those pixels.
    """

    looked_at: int
    shares: tuple[float, ...]
    error: float
    offset: tuple[float, float]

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
                store.set_gaze(case, _moved_back(store.gaze(case), self.offset))


def fit_gaze_model(
    store: CaseStore, teacher: Predictor, looked_at: int, settings: EchoAdaptSettings
) -> GazeModel:
    """The model under which the gaze is likeliest, given the teacher's predictions."""
    cases = [case for case in store.cases if case.gaze_offset is not None]
    cases = cases[:: -(-len(cases) // _FRAMES_SURVEYED)]
    probabilities = teacher.probabilities(torch.cat([store.volume(case) for case in cases]))
    heatmaps = torch.cat([store.gaze(case) for case in cases])
    size, offset = max(heatmaps.shape[1:]), (0.0, 0.0)
    if settings.calibrate_gaze:
        offset = _likeliest_offset(probabilities[looked_at], heatmaps)
        heatmaps = _moved_back(heatmaps, offset)
    errors = [size * float(e) for e in ([settings.gaze_error] if settings.gaze_error else _ERRORS)]
    fits = {e: _fit_shares(probabilities, heatmaps, e, settings.gaze_strays) for e in errors}
    error = max(fits, key=lambda error: fits[error][0])
    return GazeModel(looked_at, fits[error][1], error, offset)


def _likeliest_offset(probability: Tensor, heatmaps: Tensor) -> tuple[float, float]:
    size = max(heatmaps.shape[1:])
    likelihood = expected_gaze(0.7 * as_density(probability), _TYPICAL_ERROR * size, 0.3).log()
    spectrum = torch.fft.rfft2(as_density(heatmaps)) * torch.fft.rfft2(likelihood).conj()
    reach = round(_LARGEST_OFFSET * size)
    scores = torch.fft.irfft2(spectrum.sum(dim=0), heatmaps.shape[1:]).roll((reach, reach), (0, 1))
    scores = scores[: 2 * reach + 1, : 2 * reach + 1]
    finer = F.interpolate(scores[None, None], 8 * reach + 1, mode="bicubic", align_corners=True)
    y, x = divmod(int(finer.argmax()), 8 * reach + 1)
    return y / 4 - reach, x / 4 - reach


def _moved_back(heatmaps: Tensor, offset: tuple[float, float]) -> Tensor:
    def weights(size: int, by: float) -> Tensor:
        return (1 - (torch.arange(size)[:, None] + by - torch.arange(size)).abs()).clamp(min=0)

    return (
        weights(heatmaps.shape[1], offset[0]) @ heatmaps @ weights(heatmaps.shape[2], offset[1]).T
    )


def _fit_shares(
    probabilities: Tensor, heatmaps: Tensor, error: float, strays: float
) -> tuple[float, tuple[float, ...]]:
    """The log-likelihood and each class's share, by expectation-maximisation."""
    # Heatmaps are smooth, so every second row and column tells as much as all.
    seen = heatmaps > 0.01
    seen[:, 1::2], seen[:, :, 1::2] = False, False
    weights = as_density(heatmaps)[seen]
    weights /= weights.sum()
    on_structures = [blur(as_density(channel), error)[seen] for channel in probabilities[1:]]
    densities = torch.stack([torch.ones_like(weights), *on_structures])
    shares = torch.full((len(densities),), 1 / len(densities))
    for _ in range(_FITTING_STEPS):
        shares = shares * (densities @ (weights / (shares @ densities)))
        shares[0] = strays or shares[0].clamp(_LEAST_STRAYS, 1)
        shares[1:] *= (1 - shares[0]) / shares[1:].sum().clamp(min=1e-9)
    return float(weights @ (shares @ densities).log()), tuple(shares.tolist())
