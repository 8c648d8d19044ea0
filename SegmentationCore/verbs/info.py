"""`info`: what a model file holds."""

from SegmentationCore.models.description import ModelDescription
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import model_path
from SegmentationCore.outputs import PathLike


def info(model: PathLike) -> ModelDescription:
    """Describe a model: its structures, modality, history and licence."""
    return read_description(model_path(model))
