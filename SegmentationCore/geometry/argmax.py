"""The most probable class at each voxel."""

import numpy as np
from torch import Tensor

from SegmentationCore.geometry.image import Array


def most_probable(probabilities: Tensor) -> Array:
    """(C, Z, Y, X) to (Z, Y, X) class indices."""
    # Ranking the classes is slow, and needless wherever the background wins.
    taken = np.flatnonzero((probabilities[1:].amax(dim=0) > probabilities[0]).numpy())
    classes = np.zeros(probabilities.shape[1:], np.int16)
    candidates = probabilities[1:].flatten(1).numpy().take(taken, axis=1)
    classes.ravel()[taken] = 1 + candidates.argmax(axis=0)
    return classes
