"""Scoring every structure of one case."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from SegmentationCore.geometry.image import Image
from SegmentationCore.metrics.results import Scores, Unscored, combined
from SegmentationCore.metrics.scores import score_classes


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
        for index, own in score_classes(*part, spacing.tolist(), true.voxel_size):
            if own.true_size or index in absent:
                scores[index].append(own)
            else:
                extra[index].append(own.predicted_size)
    return {names[index - 1]: combined(scores[index]) for index in sorted(scores)}, [
        Unscored(case=case, structure=names[index - 1], predicted_size=float(np.mean(sizes)))
        for index, sizes in extra.items()
    ]
