"""Scoring every structure of one case."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Image
from SegmentationCore.metrics.results import Scores, Unscored
from SegmentationCore.metrics.scores import score


def score_case(
    case: str, predicted: Image, true: Image, names: Sequence[str], absent: Collection[int]
) -> tuple[dict[str, Scores], list[Unscored]]:
    """Both images hold class indices on one grid, where class `n` is `names[n - 1]`.

    A structure without true voxels is unknown, and so not scored, unless its index is in `absent`.
    """
    scores, unscored = {}, []
    boxes = zip(
        *(ndimage.find_objects(i.voxels, len(names)) for i in (predicted, true)), strict=True
    )
    for index, (name, pair) in enumerate(zip(names, boxes, strict=True), start=1):
        if not any(pair):
            continue
        box = tuple(
            slice(min(span.start for span in spans), max(span.stop for span in spans))
            for spans in zip(*filter(None, pair), strict=True)
        )
        ours, theirs = predicted.voxels[box] == index, true.voxels[box] == index
        if theirs.any() or index in absent:
            scores[name] = score(ours, theirs, true.spacing.tolist(), true.voxel_ml)
        else:
            volume = float(np.count_nonzero(ours) * true.voxel_ml)
            unscored.append(Unscored(case=case, structure=name, predicted_ml=volume))
    return scores, unscored
