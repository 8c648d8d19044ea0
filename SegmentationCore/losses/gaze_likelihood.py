"""How unlikely the gaze is, if the reader looked at a predicted structure."""

from torch import Tensor

from SegmentationCore.geometry.blur import blur


def as_density(maps: Tensor) -> Tensor:
    """(N, Y, X), scaled to a mean of 1. An empty map stays empty."""
    return maps / (maps.mean(dim=(1, 2), keepdim=True) + 1e-9)


def expected_gaze(aim: Tensor, error: float | Tensor, strays: float) -> Tensor:
    """The density of gaze: as aimed, give or take `error` pixels, plus strays anywhere."""
    return blur(aim, error) + strays


def gaze_likelihood_loss(expected: Tensor, heatmaps: Tensor) -> Tensor:
    """(N,): minus the log-likelihood of each heatmap, which is 0 if it is as good as chance."""
    return -(as_density(heatmaps) * expected.log()).mean(dim=(1, 2))
