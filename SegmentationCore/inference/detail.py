"""Giving a translated image the fine detail of the scan it came from."""

from torch import Tensor

from SegmentationCore.geometry.blur import blur

_GENERATOR_BLUR = 1.4
_NEIGHBOURHOOD = 2.0
_FLAT_VARIANCE = 1e-3
_GAIN_WHERE_FLAT = 0.5
_LARGEST_GAIN = 1.5


def with_detail(translated: Tensor, original: Tensor) -> Tensor:
    """Both are (N, Y, X) in 0..1, as is the result.

    A small generator gets contrast right but blurs, and a stronger adversarial loss invents
    texture. So the original's own edges are added, each with the local gain (negative where the
    contrast flips) that best explains the translation, as in a guided filter.
    """
    translated, smooth = blur(translated, 0.6), blur(original, _GENERATOR_BLUR)
    mean_in, mean_out = blur(smooth, _NEIGHBOURHOOD), blur(translated, _NEIGHBOURHOOD)
    covariance = blur(smooth * translated, _NEIGHBOURHOOD) - mean_in * mean_out
    variance = blur(smooth * smooth, _NEIGHBOURHOOD) - mean_in * mean_in
    gain = (covariance + _FLAT_VARIANCE * _GAIN_WHERE_FLAT) / (variance + _FLAT_VARIANCE)
    gain = blur(gain, 1.0).clamp(-_LARGEST_GAIN, _LARGEST_GAIN)
    return (translated + gain * (original - smooth)).clamp(0, 1)
