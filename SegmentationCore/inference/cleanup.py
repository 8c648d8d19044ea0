"""Making slice-by-slice predictions consistent in three dimensions."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from SegmentationCore.geometry.image import Array
from SegmentationCore.inference.pieces import largest_pieces
from SegmentationCore.models.description import Structure


def most_probable(probabilities: Tensor) -> Array:
    """(C, Z, Y, X) to (Z, Y, X) class indices."""
    # `max` is several times faster than `argmax` along a short first axis.
    return probabilities.max(dim=0).indices.to(torch.int16).numpy()


def smooth_across_slices_(probabilities: Tensor) -> Tensor:
    """Blend each slice of (C, Z, Y, X) with its neighbours, in place."""
    for channel in probabilities:
        padded = torch.cat([channel[:1], channel, channel[-1:]])
        channel.mul_(0.5).add_(padded[:-2], alpha=0.25).add_(padded[2:], alpha=0.25)
    return probabilities


def drop_stray_pieces_(probabilities: Tensor, structures: Sequence[Structure]) -> Tensor:
    """Give to the background, in place, the pieces beyond the number that the source showed."""
    classes, values = most_probable(probabilities), probabilities.numpy()
    for index, box in enumerate(ndimage.find_objects(classes), start=1):
        if box is None:
            continue
        mask = classes[box] == index
        stray = mask & ~largest_pieces(mask, structures[index - 1].pieces)
        values[0][box] += np.where(stray, values[index][box], 0)
        values[index][box][stray] = 0
    return probabilities
