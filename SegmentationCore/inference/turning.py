"""Noticing echo that is shown another way round than the source's was."""

import statistics
from collections.abc import Sequence

import torch
from torch import Tensor

from SegmentationCore.inference.pieces import Expected
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.inference.quality import judge

_FLIPS = {"": (), "mirrored": (2,), "upside down": (1,), "upside down and mirrored": (1, 2)}
_FRAMES = 3
_CLEARLY_LESS_DOUBT = 0.85


def wrong_way_round(predictor: Predictor, frames: Tensor, anatomy: Sequence[Expected]) -> str:
    """How (T, Y, X) seems to be shown, if the model is clearly surer of it flipped. Or ''."""
    few = frames[:: -(-len(frames) // _FRAMES)]
    flipped = torch.cat([few.flip(axes) for axes in _FLIPS.values()])
    doubts = {
        name: 1
        - statistics.fmean(c for f in part.split(1, 1) for c in judge(f, anatomy).confidences)
        for name, part in zip(
            _FLIPS, predictor.probabilities(flipped).split(len(few), 1), strict=True
        )
    }
    best = min(doubts, key=doubts.__getitem__)
    return best if doubts[best] < _CLEARLY_LESS_DOUBT * doubts[""] else ""
