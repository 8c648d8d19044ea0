"""Scoring every structure of one case."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np
from scipy import ndimage

from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.metrics.results import Scores, Unscored, combined
from SegmentationCore.metrics.scores import score


def score_case(
    case: str, predicted: Image, true: Image, names: Sequence[str], absent: Collection[int]
) -> tuple[dict[str, Scores], list[Unscored]]:
    """Both images hold class indices on one grid, where class `n` is `names[n - 1]`.

    A structure without true voxels is unknown, and so not scored, unless its index is in `absent`.
    Echo is scored frame by frame, on the frames that have labels.
    """
    parts, spacing = [(predicted.voxels, true.voxels)], true.spacing
    if true.kind != "volume":
        frames = list(zip(predicted.voxels, true.voxels, strict=True))
        parts = [pair for pair in frames if pair[1].any()] or frames
        spacing = spacing[1:] if true.spacing_known else np.ones(2)
    scores, extra = defaultdict(list), defaultdict(list)
    for part in parts:
        for index, ours, theirs in _cropped_masks(*part, len(names)):
            if theirs.any() or index in absent:
                scores[index].append(score(ours, theirs, spacing.tolist(), true.voxel_size))
            else:
                extra[index].append(np.count_nonzero(ours) * true.voxel_size)
    return {names[index - 1]: combined(scores[index]) for index in sorted(scores)}, [
        Unscored(case=case, structure=names[index - 1], predicted_size=float(np.mean(sizes)))
        for index, sizes in extra.items()
    ]


def _cropped_masks(predicted: Array, true: Array, count: int) -> Iterator[tuple[int, Array, Array]]:
    boxes = zip(*(ndimage.find_objects(each, count) for each in (predicted, true)), strict=True)
    for index, pair in enumerate(boxes, start=1):
        if any(pair):
            box = tuple(
                slice(min(span.start for span in spans), max(span.stop for span in spans))
                for spans in zip(*filter(None, pair), strict=True)
            )
            yield index, predicted[box] == index, true[box] == index
