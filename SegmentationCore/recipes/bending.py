"""One smooth correction of shape, shared by all frames, that best explains their gaze.

A frame's own gaze is too sparse to outline anything, and a network that follows it alone learns
its noise. But a teacher errs alike in every frame of a site, and all the gaze together shows how.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.blur import blur
from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze, gaze_likelihood_loss

_KNOTS = torch.linspace(-1.7, 1.7, 4)  # In standard deviations from the structure's centre.
_REACH = 0.06  # A share of the window.
_FITTING_SIZE = 64
_FITTING_STEPS = 30
# The priors, as standard deviations. The first three are shares of the window.
_BEND = 0.015
DRIFT = 0.012
_USUAL_ERROR = 0.022
_LOG_ATTENTION = 1.5
_LOG_ERROR = 0.3
# A heatmap does not say how many looks it holds, so they are counted by the area that they cover.
_SPOT = 0.01
_MOST_LOOKS = 25


@dataclass(frozen=True)
class Bend:
    """A warp, in shares of the window.

    Attributes:
        knots: (2, K, K) places to read from along x and y, on a lattice over the class `about`.
        shift: How far down and right everything moves besides.
    """

    knots: Tensor
    about: int
    shift: tuple[float, float] = (0.0, 0.0)

    def __call__(self, probabilities: Tensor) -> Tensor:
        """(C, N, Y, X), bent."""
        structure = probabilities[self.about]
        shifts = _fields(self.knots, _lattice(structure))
        shifts -= torch.tensor(self.shift[::-1])[:, None, None]
        # Gaze says nothing of what lies far from it.
        near = blur(structure, _REACH * max(structure.shape[1:]))[:, None]
        near = (3 * near / (near.amax(dim=(2, 3), keepdim=True) + 1e-9)).clamp(max=1)
        return _shifted(probabilities, shifts * near)


def fit_bend(
    probabilities: Tensor, heatmaps: Tensor, looked_at: int, shares: tuple[float, ...]
) -> tuple[Bend, float]:
    """The likeliest bend, and the tracker's error once the teacher's own is taken out of it.

    Which parts the reader favours, and each frame's drift of calibration, are fitted too, so that
    neither passes for a change of shape. The error is a share of the window.
    """
    count, knots = len(heatmaps), len(_KNOTS)
    covered = 1 / as_density(heatmaps).square().mean(dim=(1, 2)).clamp(min=1)
    looks = (covered / (4 * torch.pi * _SPOT**2)).clamp(max=_MOST_LOOKS)
    heatmaps = F.adaptive_avg_pool2d(heatmaps, _FITTING_SIZE)
    probabilities = F.adaptive_avg_pool2d(probabilities, _FITTING_SIZE)
    lattice = _lattice(probabilities[looked_at])
    elsewhere = sum(
        share * as_density(probabilities[index])
        for index, share in enumerate(shares)
        if index not in (0, looked_at)
    )
    # What all frames share is known better, so it takes smaller steps.
    step = (1 + count / 4) ** -0.5
    unknowns = [torch.zeros(3, knots, knots), torch.zeros(count, 2, 1, 1), torch.zeros(())]
    optimiser = torch.optim.LBFGS(
        [each.requires_grad_() for each in unknowns],
        max_iter=_FITTING_STEPS,
        line_search_fn="strong_wolfe",
    )

    def current() -> tuple[Tensor, Tensor, Tensor]:
        return step * unknowns[0], unknowns[1], step * unknowns[2]

    def surprise() -> Tensor:
        optimiser.zero_grad()
        shared, drift, error = current()
        fields = _fields(shared, lattice)
        seen = _shifted(probabilities[looked_at, None], _BEND * fields[:, :2] + DRIFT * drift)[0]
        aim = shares[looked_at] * as_density(seen * (_LOG_ATTENTION * fields[:, 2]).exp())
        pixels = _FITTING_SIZE * _USUAL_ERROR * (_LOG_ERROR * error).exp()
        expected = expected_gaze(aim + elsewhere, pixels, shares[0])
        prior = sum(each.square().sum() for each in (shared, drift, error)) / 2
        total = looks @ gaze_likelihood_loss(expected, heatmaps) + prior
        torch.autograd.backward(total)
        return total

    optimiser.step(surprise)
    shared, _, error = (each.detach() for each in current())
    return Bend(_BEND * shared[:2], looked_at), _USUAL_ERROR * float((_LOG_ERROR * error).exp())


def _lattice(maps: Tensor) -> tuple[Tensor, Tensor]:
    """(N, Y, K) and (N, X, K): how much each row and column of (N, Y, X) takes of each knot."""

    def along(profile: Tensor) -> Tensor:
        weights = F.normalize(profile + 1e-9, p=1)
        places = torch.arange(profile.shape[1])
        places = places - (weights * places).sum(dim=1, keepdim=True)
        places = places / (weights * places**2).sum(dim=1, keepdim=True).add(1).sqrt()
        distances = places.clamp(1.4 * _KNOTS[0], 1.4 * _KNOTS[-1])[..., None] - _KNOTS
        return F.normalize((-(distances**2) / 1.6).exp(), dim=2)

    return along(maps.sum(dim=2)), along(maps.sum(dim=1))


def _fields(knots: Tensor, lattice: tuple[Tensor, Tensor]) -> Tensor:
    rows, columns = lattice
    return rows[:, None] @ knots @ columns[:, None].mT


def _shifted(maps: Tensor, shifts: Tensor) -> Tensor:
    """(C, N, Y, X), read from (N, 2, Y, X) further on, in shares of the window."""
    still = F.affine_grid(torch.eye(2, 3)[None], [1, 1, *maps.shape[2:]], align_corners=False)
    places = still + 2 * shifts.permute(0, 2, 3, 1)
    moved = F.grid_sample(maps.transpose(0, 1), places, padding_mode="border", align_corners=False)
    return moved.transpose(0, 1)
