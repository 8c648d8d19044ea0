"""A case's pictures for the report."""

from collections.abc import Mapping

from torch import Tensor

from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.cleanup import most_probable
from SegmentationCore.inference.segmenter import Prediction, Segmenter
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.reports.pictures import picture, telling_slices


def case_figure(
    name: str,
    volume: Tensor,
    segmenter: Segmenter,
    prediction: Prediction,
    *,
    caption: str = "Prediction",
    beside: Mapping[str, Array] | None = None,
) -> CaseFigure:
    """`beside` has further (Z, Y, X) class maps to show, by caption."""
    classes = most_probable(prediction.probabilities)
    slices = telling_slices(classes)
    shown = volume[slices].numpy()
    overlays = {**(beside or {}), caption: classes}
    pictures = {
        "Input": picture(shown),
        "Source-like": picture(segmenter.translation(volume, slices).numpy()),
        **{title: picture(shown, overlay[slices]) for title, overlay in overlays.items()},
    }
    return CaseFigure(name, prediction.quality.score, prediction.quality.flags, pictures)
