"""Structures that run out of a scan, on any of its six sides."""

import numpy as np

from SegmentationCore.geometry.image import Array

# A tip that touches the last slice is not worth a flag. This is a share of the widest section.
CUT_SECTION = 0.25


def cut_off_classes(classes: Array) -> list[int]:
    """Of class indices on the scan's own grid."""
    cut = set()
    for axis in range(3):
        planes = np.moveaxis(classes, axis, 0)
        for index in np.unique(planes[[0, -1]]).tolist():
            if index and index not in cut:
                sections = np.count_nonzero(planes == index, axis=(1, 2))
                if sections[[0, -1]].max() > CUT_SECTION * sections.max():
                    cut.add(index)
    return sorted(cut)
