"""A model's whole prediction for one volume."""

from dataclasses import dataclass

from torch import Tensor

from SegmentationCore.device import Device
from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.inference.cleanup import drop_classes_, drop_stray_pieces_
from SegmentationCore.inference.edges import follow_edges_
from SegmentationCore.inference.lobes import return_lobes_
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.inference.quality import Quality, judge, over_frames
from SegmentationCore.inference.steadiness import steady_
from SegmentationCore.inference.turning import wrong_way_round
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

    def wrong_way_round(self, frames: Tensor) -> str:
        return wrong_way_round(self, frames, self._anatomy)

    def predict(self, volume: Tensor) -> Prediction:
        probabilities = self.probabilities(volume)
        if isinstance(self.stage.grid, FrameGridSpec):
            frames = steady_(probabilities, volume).split(1, dim=1)
            quality = over_frames([judge(frame, self._anatomy) for frame in frames])
            for frame in frames:
                drop_stray_pieces_(frame, self._anatomy)
        else:
            quality = judge(probabilities, self._anatomy)
            drop_classes_(probabilities, quality.look_alikes)
            return_lobes_(probabilities, volume, self._anatomy)
            follow_edges_(drop_stray_pieces_(probabilities, self._anatomy), volume)
            drop_stray_pieces_(probabilities, self._anatomy)
        return Prediction(probabilities, quality)
