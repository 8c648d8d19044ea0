"""A model's whole prediction for one volume."""

from dataclasses import dataclass

from torch import Tensor

from SegmentationCore.device import Device
from SegmentationCore.inference.cleanup import drop_stray_pieces_
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.inference.quality import Quality, judge
from SegmentationCore.models.model import Model
from SegmentationCore.settings import Modality


@dataclass(frozen=True)
class Prediction:
    """Cleaned (C, Z, Y, X) probabilities, and the quality of the raw ones."""

    probabilities: Tensor
    quality: Quality


class Segmenter(Predictor):
    def __init__(self, model: Model, modality: Modality, device: Device) -> None:
        super().__init__(model.networks, model.description.stage_for(modality), device)
        self._anatomy = expected_anatomy(model.description)

    def predict(self, volume: Tensor) -> Prediction:
        probabilities = self.probabilities(volume)
        quality = judge(probabilities, self._anatomy)
        drop_stray_pieces_(probabilities, self._anatomy)
        return Prediction(probabilities, quality)
