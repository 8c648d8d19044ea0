"""Estimating from a recording how its gaze scatters, and how it would reshape the labels."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from SegmentationCore.geometry.blur import blur
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze
from SegmentationCore.recipes.bending import DRIFT, fit_bend
from SegmentationCore.recipes.gaze_model import GazeModel, moved_back
from SegmentationCore.recipes.gaze_placement import (
    TYPICAL_ERROR,
    likeliest_offset,
    misplacement,
    typical_gaze,
)
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.case_store import CaseStore

_FRAMES_SURVEYED = 200
_SCATTERS = np.geomspace(0.01, 0.1, 17).tolist()  # Shares of the window.
_LEAST_STRAYS = 0.05
_FITTING_STEPS = 30


def fit_gaze_model(
    store: CaseStore, teacher: Predictor, looked_at: int, settings: EchoAdaptSettings
) -> GazeModel:
    """The model under which the gaze is likeliest, given the teacher's predictions."""
    cases = [case for case in store.cases if case.gaze_offset is not None]
    cases = cases[:: -(-len(cases) // _FRAMES_SURVEYED)]
    probabilities = teacher.probabilities(torch.cat([store.volume(case) for case in cases]))
    heatmaps = torch.cat([store.gaze(case) for case in cases])
    size, strays = max(heatmaps.shape[1:]), settings.gaze_strays
    down, right = 0.0, 0.0
    if settings.calibrate_gaze:
        down, right = _fit_offset(probabilities, heatmaps, strays)
    centred = moved_back(heatmaps, (down, right))
    (_, shares), scatter = max(
        (_fit_shares(probabilities, centred, size * scatter, strays), scatter)
        for scatter in _SCATTERS
    )
    bend, error = fit_bend(probabilities, centred, looked_at, shares)

    # What the tracker leaves of the scatter is the teacher's error. An offset within that is as
    # likely the teacher's as the tracker's, so it moves the labels rather than the gaze.
    variance = max(0.0, scatter**2 - error**2 - DRIFT**2) * size**2
    teachers = min(1.0, (variance / (down**2 + right**2 + 1e-9)) ** 2)
    height, width = heatmaps.shape[1:]
    return GazeModel(
        looked_at,
        shares,
        error=size * (settings.gaze_error or error),
        offset=((1 - teachers) * down, (1 - teachers) * right),
        bend=replace(bend, shift=(teachers * down / height, teachers * right / width)),
        misplaced=misplacement(probabilities[looked_at], heatmaps),
    )


def _fit_offset(probabilities: Tensor, heatmaps: Tensor, strays: float) -> tuple[float, float]:
    """Every structure gets its say, or gaze in a chamber would be shifted on to its wall."""
    error = TYPICAL_ERROR * max(heatmaps.shape[1:])
    densities = torch.stack([as_density(channel) for channel in probabilities[1:]])
    guesses = [likeliest_offset(typical_gaze(density), heatmaps) for density in densities]
    _, shares = max(
        _fit_shares(probabilities, moved_back(heatmaps, guess), error, strays) for guess in guesses
    )
    aim = torch.tensordot(torch.tensor(shares[1:]), densities, dims=1)
    return likeliest_offset(expected_gaze(aim, error, shares[0]), heatmaps)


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
