"""How far to trust a prediction, judged without labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.shape import thickness
from SegmentationCore.inference.cleanup import most_probable
from SegmentationCore.inference.pieces import Expected, main_pieces

_ODD_SIZE_RATIO = 2.5
# Even where a network is sure, its edges and a reader's differ by about this many pixels.
_EDGE_ERROR = 0.75
_DOUBTFUL = 0.675
# A tip that touches the last slice is not worth a flag. This is a share of the widest section.
_CUT_SECTION = 0.25


@dataclass(frozen=True)
class Quality:
    """
    Attributes:
        scores: One for each structure, from 0 to 1. Higher is better.
        confidences: The scores before thin structures lose for their edges. Models are compared
            by these, so that none wins by drawing thicker.
    """

    scores: tuple[float, ...]
    confidences: tuple[float, ...]
    flags: tuple[str, ...]

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores)


def judge(probabilities: Tensor, anatomy: Sequence[Expected]) -> Quality:
    """Score raw (C, Z, Y, X) probabilities: cleaned ones are plausible by construction.

    A structure's score is the Dice that the network itself expects for the cleaned result, so
    doubt and stray pieces both lower it. An unusual size lowers it further, and so does thinness.
    """
    classes = most_probable(probabilities)
    boxes = ndimage.find_objects(classes, len(anatomy))
    is_frame = len(classes) == 1
    scores, confidences, flags = [0.0] * len(anatomy), [0.0] * len(anatomy), []
    for index, (structure, box) in enumerate(zip(anatomy, boxes, strict=True), start=1):
        if box is None:
            flags.append(f"{structure.name}: not found")
            continue
        channel = probabilities[index]
        kept = main_pieces(classes[box] == index, channel.numpy()[box], structure)
        size = int(kept.sum())
        expected_dice = 2 * float(channel.numpy()[box][kept].sum()) / (size + float(channel.sum()))
        ratio = size / structure.voxels
        oddness = max(ratio, 1 / ratio)
        clear_of_edges = 1 / (1 + 2 * _EDGE_ERROR / thickness(kept, (math.inf, 1, 1)))
        confidences[index - 1] = expected_dice * min(1.0, _ODD_SIZE_RATIO / oddness)
        scores[index - 1] = confidences[index - 1] * clear_of_edges
        if not is_frame and _is_cut_off(kept, box[0], len(classes)):
            flags.append(f"{structure.name}: cut off by the scan")
        if oddness > _ODD_SIZE_RATIO:
            flags.append(
                f"{structure.name}: {ratio:.0%} of the usual {'area' if is_frame else 'volume'}"
            )
        if expected_dice * clear_of_edges < _DOUBTFUL:
            flags.append(f"{structure.name}: the model is unsure of it")
    return Quality(tuple(scores), tuple(confidences), tuple(flags))


def _is_cut_off(mask: Array, slices: slice, depth: int) -> bool:
    """`mask` covers these slices of a volume of this depth."""
    sections = mask.sum(axis=(1, 2))
    at_ends = sections[0] * (slices.start == 0), sections[-1] * (slices.stop == depth)
    return bool(max(at_ends) > _CUT_SECTION * sections.max())


def over_frames(frames: Sequence[Quality]) -> Quality:
    """A cine's mean scores, with the flags of its most doubtful frame."""
    worst = min(range(len(frames)), key=lambda frame: frames[frame].score)
    where = f" in frame {worst}" if len(frames) > 1 else ""
    scores, confidences = np.mean([(each.scores, each.confidences) for each in frames], 0).tolist()
    flags = tuple(flag + where for flag in frames[worst].flags)
    return Quality(tuple(scores), tuple(confidences), flags)
