"""From probabilities to classes, without stray pieces."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.pieces import Expected, main_pieces


def most_probable(probabilities: Tensor) -> Array:
    """(C, Z, Y, X) to (Z, Y, X) class indices."""
    # `max` is several times faster than `argmax` along a short first axis.
    return probabilities.max(dim=0).indices.to(torch.int16).numpy()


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
