"""Giving stray pieces and whole classes to the background."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.inference.pieces import Expected, main_pieces


def drop_stray_pieces_(probabilities: Tensor, anatomy: Sequence[Expected]) -> Tensor:
    """Give to the background, in place, the pieces beyond the number that the source showed."""
    classes, values = most_probable(probabilities), probabilities.numpy()
    for index, box in enumerate(ndimage.find_objects(classes), start=1):
        if box is None:
            continue
        mask = classes[box] == index
        stray = mask & ~main_pieces(mask, values[index][box], anatomy[index - 1])
        values[0][box] += np.where(stray, values[index][box], 0)
        values[index][box][stray] = 0
    return probabilities


def drop_classes_(probabilities: Tensor, indices: Sequence[int]) -> Tensor:
    """Give these classes to the background, in place."""
    for index in indices:
        probabilities[0] += probabilities[index]
        probabilities[index] = 0
    return probabilities
