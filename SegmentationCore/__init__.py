"""Adapt a segmentation model to your own unlabelled scans. Importing this does not import torch."""

from SegmentationCore.errors import InputError, TrainingError
from SegmentationCore.geometry.image import Image
from SegmentationCore.studies.study import study
from SegmentationCore.verbs.adapt import adapt
from SegmentationCore.verbs.demo import demo
from SegmentationCore.verbs.evaluate import evaluate
from SegmentationCore.verbs.gaze import gaze
from SegmentationCore.verbs.info import info
from SegmentationCore.verbs.pretrain import pretrain
from SegmentationCore.verbs.segment import segment
from SegmentationCore.version import __version__

__all__ = [
    "Image",
    "InputError",
    "TrainingError",
    "__version__",
    "adapt",
    "demo",
    "evaluate",
    "gaze",
    "info",
    "pretrain",
    "segment",
    "study",
]
