"""A case's pictures for the report."""

from collections.abc import Mapping

from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.segmenter import Prediction, Segmenter
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.reports.pictures import picture, telling_frames, telling_slices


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
    is_echo = isinstance(segmenter.stage.grid, FrameGridSpec)
    slices = telling_frames(classes) if is_echo else telling_slices(classes)
    shown = volume[slices].numpy()
    overlays = {**(beside or {}), caption: classes}
    pictures = {"Input": picture(shown)}
    if segmenter.stage.translation_route:
        pictures["Source-like"] = picture(segmenter.translation(volume, slices).numpy())
    pictures |= {title: picture(shown, overlay[slices]) for title, overlay in overlays.items()}
    return CaseFigure(name, prediction.quality.score, prediction.quality.flags, pictures)


def student_figure(
    name: str, frame: Tensor, gaze: Tensor, teacher: Segmenter, student: Segmenter
) -> CaseFigure:
    """One (1, Y, X) echo frame: the gaze, both predictions, and both decoders' features."""
    shown, models = frame.numpy(), {"Teacher": teacher, "Student": student}
    pictures = {"Gaze" if gaze.any() else "Input": picture(shown, heat=gaze.numpy())}
    for title, model in models.items():
        prediction = model.predict(frame)
        pictures[title] = picture(shown, most_probable(prediction.probabilities))
    for title, model in models.items():
        pictures[f"{title}'s features"] = picture(
            0 * shown, heat=model.feature_map(frame).numpy() ** 2
        )
    return CaseFigure(name, prediction.quality.score, prediction.quality.flags, pictures)
