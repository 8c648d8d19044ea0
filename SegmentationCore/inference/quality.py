"""How far to trust a prediction, judged without labels."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.geometry.image import Array
from SegmentationCore.geometry.shape import thickness
from SegmentationCore.inference.cut_off import CUT_SECTION
from SegmentationCore.inference.pieces import Expected, main_pieces

CUT_OFF = "cut off by the scan"

_ODD_SIZE_RATIO = 2.5
# Even where a network is sure, its edges and a reader's differ by about this many pixels.
_EDGE_ERROR = 0.75
_DOUBTFUL = 0.65
_LOOK_ALIKE_DICE, _LOOK_ALIKE_PROBABILITY, _LOOK_ALIKE_SIZE = 0.75, 0.95, 0.5
_SMALLEST_BODY = 0.25
_LEAST_FOUND, _SURE_OF_A_TIP = 0.1, 0.9


@dataclass(frozen=True)
class Quality:
    """
    Attributes:
        scores: One for each structure, from 0 to 1. Higher is better.
        confidences: What models are compared by. Stray pieces lower these, and thinness does not,
            so that no model wins by drawing thicker.
        look_alikes: The classes that are probably absent, and were only seen in something else.
    """

    scores: tuple[float, ...]
    confidences: tuple[float, ...]
    flags: tuple[str, ...]
    look_alikes: tuple[int, ...] = ()

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores)


@dataclass(frozen=True)
class _Signs:
    """The Dice that the network expects of the main pieces, with and without the stray ones."""

    expected_dice: float
    dice_without_strays: float
    probability: float
    size_ratio: float
    clear_of_edges: float
    is_cut_off: bool


def judge(probabilities: Tensor, anatomy: Sequence[Expected]) -> Quality:
    """Score raw (C, Z, Y, X) probabilities: cleaned ones are plausible by construction."""
    classes = most_probable(probabilities)
    is_frame = len(classes) == 1
    found = {
        index: _signs(probabilities[index], classes[box] == index, box, anatomy[index - 1])
        for index, box in enumerate(ndimage.find_objects(classes), start=1)
        if box
    }
    look_alikes = () if is_frame else _look_alikes(found, anatomy)
    scores, confidences, flags = [0.0] * len(anatomy), [0.0] * len(anatomy), []
    for index, structure in enumerate(anatomy, start=1):
        if index not in found or index in look_alikes:
            aside = ", except for a small and unsure piece" if index in found else ""
            flags.append(f"{structure.name}: not found{aside}")
            continue
        signs = found[index]
        oddness = max(signs.size_ratio, 1 / signs.size_ratio)
        plausibility = min(1.0, _ODD_SIZE_RATIO / oddness)
        confidences[index - 1] = signs.expected_dice * plausibility
        # Strays never reach the result, so they say little about it.
        outline = signs.dice_without_strays * signs.clear_of_edges
        scores[index - 1] = outline * plausibility
        if signs.is_cut_off and not is_frame:
            flags.append(f"{structure.name}: {CUT_OFF}")
        if oddness > _ODD_SIZE_RATIO:
            measure = "area" if is_frame else "volume"
            flags.append(f"{structure.name}: {signs.size_ratio:.0%} of the usual {measure}")
        if outline < _DOUBTFUL:
            is_unsure = signs.dice_without_strays < signs.clear_of_edges
            cause = "the model is unsure of it" if is_unsure else "too thin to outline reliably"
            flags.append(f"{structure.name}: {cause}")
    return Quality(tuple(scores), tuple(confidences), tuple(flags), look_alikes)


def _signs(probability: Tensor, mask: Array, box: tuple[slice, ...], expected: Expected) -> _Signs:
    """`mask` covers this box of the (Z, Y, X) probability."""
    within = probability.numpy()[box]
    kept = main_pieces(mask, within, expected)
    sections = kept.sum(axis=(1, 2))
    size = int(sections.sum())
    at_ends = sections[0] * (box[0].start == 0), sections[-1] * (box[0].stop == len(probability))
    overlap, total = float(within[kept].sum()), size + float(probability.sum())
    return _Signs(
        expected_dice=2 * overlap / total,
        dice_without_strays=2 * overlap / (total - float(within[mask & ~kept].sum())),
        probability=overlap / size,
        size_ratio=size / expected.voxels,
        clear_of_edges=1 / (1 + 2 * _EDGE_ERROR / thickness(kept, (math.inf, 1, 1))),
        is_cut_off=bool(max(at_ends) > CUT_SECTION * sections.max()),
    )


def _look_alikes(found: dict[int, _Signs], anatomy: Sequence[Expected]) -> tuple[int, ...]:
    """Where an organ is missing, the best piece is a bit of muscle or bowel: small, and unsure.

    Small means for this body, so a child keeps its organs. Thin structures are often both.
    """
    if _shows_none(found, anatomy):
        return tuple(found)
    ratios = [signs.size_ratio for signs in found.values()]
    body = min(max(statistics.median_high(ratios or [1.0]), _SMALLEST_BODY), 1)
    return tuple(
        index
        for index, signs in found.items()
        if signs.expected_dice < _LOOK_ALIKE_DICE
        and signs.probability < _LOOK_ALIKE_PROBABILITY
        and signs.size_ratio < min(_LOOK_ALIKE_SIZE, anatomy[index - 1].small_ratio) * body
        and not (signs.is_cut_off or anatomy[index - 1].is_thin)
        and anatomy[index - 1].pieces is not None
    )


def _shows_none(found: dict[int, _Signs], anatomy: Sequence[Expected]) -> bool:
    """In a scan of another part of the body, little is found, and none of it surely.

    The tip of an organ at the end of a scan is never quite sure.
    """
    voxels = sum(signs.size_ratio * anatomy[index - 1].voxels for index, signs in found.items())
    least = _LEAST_FOUND * sum(each.small_ratio * each.voxels for each in anatomy)
    return voxels < least and not any(
        signs.probability >= (_SURE_OF_A_TIP if signs.is_cut_off else _LOOK_ALIKE_PROBABILITY)
        or anatomy[index - 1].pieces is None
        for index, signs in found.items()
    )


def over_frames(frames: Sequence[Quality]) -> Quality:
    """A cine's mean scores, with the flags of its most doubtful frame."""
    worst = min(range(len(frames)), key=lambda frame: frames[frame].score)
    where = f" in frame {worst}" if len(frames) > 1 else ""
    scores, confidences = np.mean([(each.scores, each.confidences) for each in frames], 0).tolist()
    flags = tuple(flag + where for flag in frames[worst].flags)
    return Quality(tuple(scores), tuple(confidences), flags)
