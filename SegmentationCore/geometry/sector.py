"""Finding the ultrasound sector among the text, scales and traces of a scanner's screen."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage

from SegmentationCore.geometry.image import Array

_SURVEY_SIZE = 224
_FAINTEST_ECHO = 0.012
_WIDEST_STROKE = 4
_LEAST_PIECE = 0.04
_LARGE_PIECE = 0.15
_PANEL_FILL = 0.85


def find_sector(frames: Array) -> tuple[Array, float]:
    """A convex mask that spans the frame at a reduced size, and the value of black."""
    mean = torch.from_numpy(frames.mean(axis=0, dtype=np.float32))
    scale = min(1.0, _SURVEY_SIZE / max(mean.shape))
    rows, columns = (max(1, round(length * scale)) for length in mean.shape)
    picture = F.adaptive_avg_pool2d(mean[None], (rows, columns))[0].numpy()
    # A captured screen can have bars beside it that are blacker than its own black.
    screen = picture[np.ix_(np.ptp(picture, axis=1) > 0, np.ptp(picture, axis=0) > 0)]
    black, white = np.percentile(screen if screen.size else picture, [5, 99.5])
    lit = picture > black + _FAINTEST_ECHO * (white - black)
    # Speckle is never flat. A banner or a grey surround is, and saturated tissue is enclosed.
    lit &= ndimage.maximum_filter(picture, 3) > ndimage.minimum_filter(picture, 3)

    width = _WIDEST_STROKE + 3
    pieces, count = ndimage.label(ndimage.maximum_filter(ndimage.minimum_filter(lit, width), width))
    if not count:
        return np.ones_like(lit), float(black)
    sizes = np.bincount(pieces.ravel())[1:]
    boxes = ndimage.find_objects(pieces)
    areas = np.array([pieces[box].size for box in boxes])
    # Dark cavities can cut the tissue into pieces. Lines of text, bars and buttons are rectangles.
    kept = (sizes >= _LEAST_PIECE * sizes.max()) & (sizes < _PANEL_FILL * areas)
    kept[sizes.argmax()] = True
    # A small piece off to one side is a thumbnail or a logo.
    left, right = np.array([(box[1].start, box[1].stop) for box in boxes]).T
    large = kept & (sizes >= _LARGE_PIECE * sizes.max())
    kept &= (left < right[large].max()) & (right > left[large].min())
    return _convex_hull(np.append(False, kept)[pieces]), float(black)


def _convex_hull(mask: Array) -> Array:
    from scipy.spatial import ConvexHull

    rows = np.flatnonzero(mask.any(axis=1))
    ends = mask[rows].argmax(axis=1), mask.shape[1] - 1 - mask[rows, ::-1].argmax(axis=1)
    corners = [
        np.column_stack([rows + down, end + across])
        for end, across in zip(ends, (-0.5, 0.5), strict=True)
        for down in (-0.5, 0.5)
    ]
    y, x = np.ogrid[: mask.shape[0], : mask.shape[1]]
    inside = np.ones_like(mask)
    for along_y, along_x, offset in ConvexHull(np.concatenate(corners)).equations:
        inside &= along_x * x <= -offset - along_y * y
    return inside
