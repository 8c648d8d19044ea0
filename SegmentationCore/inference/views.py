"""One prediction from several looks at the same scan. Where they disagree, it is doubtful."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from SegmentationCore.geometry.grid_spec import FrameGridSpec
from SegmentationCore.inference.prediction import Predictor

_GAMMA = 0.7
# About half of what training varies.
_TURN, _ZOOM = math.radians(8), 1.15
POSES = [(0.0, 1.0)] + [(turn, zoom) for turn in (-_TURN, _TURN) for zoom in (1 / _ZOOM, _ZOOM)]


def mean_over_views(predictor: Predictor, volume: Tensor) -> Tensor:
    """(C, Z, Y, X) probabilities: of a volume in two contrasts, or of a frame in five poses."""
    if isinstance(predictor.stage.grid, FrameGridSpec):
        return torch.stack([_over_poses(predictor, frame) for frame in volume], dim=1)
    return predictor.probabilities(volume).lerp_(predictor.probabilities(volume**_GAMMA), 0.5)


def _over_poses(predictor: Predictor, frame: Tensor) -> Tensor:
    turns, zooms = torch.tensor(POSES).T
    posed = _moved(frame.expand(len(POSES), 1, -1, -1), turns, zooms)
    probabilities = predictor.probabilities(posed[:, 0]).transpose(0, 1)
    total = _moved(probabilities, -turns, 1 / zooms).sum(dim=0)
    # A pose that cuts off a corner has no say there.
    return total / total.sum(dim=0)


def _moved(images: Tensor, turns: Tensor, zooms: Tensor) -> Tensor:
    cos, sin, zero = zooms * turns.cos(), zooms * turns.sin(), torch.zeros_like(turns)
    matrices = torch.stack([cos, -sin, zero, sin, cos, zero], dim=1).view(-1, 2, 3)
    places = F.affine_grid(matrices, list(images.shape), align_corners=False)
    return F.grid_sample(images, places, align_corners=False)
