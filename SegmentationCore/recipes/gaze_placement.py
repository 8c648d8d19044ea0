"""Where gaze lies best on the teacher's predictions, and whether it was misplaced as a whole."""

import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.losses.gaze_likelihood import as_density, expected_gaze

# These three are shares of the window.
TYPICAL_ERROR = 0.03
_LARGEST_OFFSET = 0.1
_FARTHEST_SEARCH = 0.35
_TYPICAL_STRAYS = 0.3
_SEARCH_SIZE = 64
# In nats for each sample. A teacher's own errors do not make a mistake this much likelier.
_CLEARLY_LIKELIER = 0.1
# Gaze fits its own frame better than others, as far as frames differ. It must show this share of
# the lead that is due, less a slight one in nats, which is all that the frames of one cine have.
_LEAST_LEAD = 0.3
_SLIGHT_LEAD = 0.02
_FRAMES_TO_COMPARE = 8
# The zoom along y and x that each mistake amounts to.
_MISTAKES = {
    "far off the anatomy": [(1.0, 1.0)],
    "upside down": [(-1.0, 1.0)],
    "on too small a scale": [(zoom, zoom) for zoom in (0.5, 0.67, 0.8, 0.87)],
    "on too large a scale": [(zoom, zoom) for zoom in (1.15, 1.25, 1.5)],
}


def typical_gaze(probability: Tensor) -> Tensor:
    """The density of an ordinary reader's gaze on (N, Y, X)."""
    error = TYPICAL_ERROR * max(probability.shape[1:])
    return expected_gaze((1 - _TYPICAL_STRAYS) * as_density(probability), error, _TYPICAL_STRAYS)


def likeliest_offset(expected: Tensor, heatmaps: Tensor) -> tuple[float, float]:
    """How many pixels down and right the heatmaps lie from the expected density."""
    scores = _likelihood_by_offset(expected, heatmaps, _LARGEST_OFFSET)
    reach = len(scores) // 2
    finer = F.interpolate(scores[None, None], 8 * reach + 1, mode="bicubic", align_corners=True)
    y, x = divmod(int(finer.argmax()), 8 * reach + 1)
    return y / 4 - reach, x / 4 - reach


def misplacement(probability: Tensor, heatmaps: Tensor) -> str | None:
    """Words for a mistake in mapping the gaze, if one explains it better than none does."""
    probability, heatmaps = (
        F.adaptive_avg_pool2d(maps, _SEARCH_SIZE) for maps in (probability, heatmaps)
    )

    def likelihood(zoom: tuple[float, float], reach: float) -> float:
        matrix = torch.tensor([[[1 / zoom[1], 0, 0], [0, 1 / zoom[0], 0]]])
        places = F.affine_grid(matrix, [1, *probability.shape], align_corners=False)
        zoomed = F.grid_sample(probability[None], places, align_corners=False)[0]
        return float(_likelihood_by_offset(typical_gaze(zoomed), heatmaps, reach).max())

    best, words = max(
        (likelihood(zoom, _FARTHEST_SEARCH), words)
        for words, zooms in _MISTAKES.items()
        for zoom in zooms
    )
    if best > likelihood((1, 1), _LARGEST_OFFSET) + _CLEARLY_LIKELIER:
        return words
    expected = typical_gaze(probability)
    down, right = likeliest_offset(expected, heatmaps)
    centred = heatmaps.roll((-round(down), -round(right)), (1, 2))
    found, due = (_lead_of_own_frame(expected, maps) for maps in (centred, expected))
    is_mixed_up = len(heatmaps) >= _FRAMES_TO_COMPARE and found < _LEAST_LEAD * due - _SLIGHT_LEAD
    return "from other frames" if is_mixed_up else None


def _lead_of_own_frame(expected: Tensor, heatmaps: Tensor) -> float:
    """How much likelier heatmaps are on their own frames than on any frame, in nats."""
    pairs = as_density(heatmaps).flatten(1) @ expected.log().flatten(1).T / heatmaps[0].numel()
    return float(pairs.diagonal().mean() - pairs.mean())


def _likelihood_by_offset(expected: Tensor, heatmaps: Tensor, farthest: float) -> Tensor:
    """A square of mean log-likelihoods, with no offset at its centre."""
    spectrum = torch.fft.rfft2(as_density(heatmaps)) * torch.fft.rfft2(expected.log()).conj()
    reach = round(farthest * max(heatmaps.shape[1:]))
    scores: Tensor = torch.fft.irfft2(spectrum.sum(dim=0), heatmaps.shape[1:]).roll(
        (reach, reach), (0, 1)
    )
    return scores[: 2 * reach + 1, : 2 * reach + 1] / heatmaps.numel()
