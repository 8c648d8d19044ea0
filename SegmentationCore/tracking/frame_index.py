"""One numbering for all frames of all cases, and finding a case by the name that gaze gives it."""

import re
from collections.abc import Sequence

import numpy as np

from SegmentationCore.geometry.image import Array
from SegmentationCore.images.cases import Case
from SegmentationCore.images.formats import image_stem
from SegmentationCore.images.naming import folded

UNKNOWN = -1

_GAZE_AFFIX = re.compile(r"([_\-. ](gaze|heatmap))+$|^(gaze|heatmap)[_\-. ]")


class FrameIndex:
    """Each case has an id for each frame, and one more after those for its loop as a whole."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = cases
        self.shapes = np.array([case.shape for case in cases])
        self.first = np.append(0, np.cumsum(self.shapes[:, 0] + 1))
        self._by_name = {folded(case.scan.name): number for number, case in enumerate(cases)}

    def case_named(self, name: str) -> int:
        """Folders, file endings, letter case and `_gaze` or `_heatmap` do not matter."""
        name = folded(re.split(r"[/\\]", name)[-1])
        stem = image_stem(name) or name.removesuffix(".dcm")
        spellings = (name, stem, _GAZE_AFFIX.sub("", stem))
        return next((self._by_name[s] for s in spellings if s in self._by_name), UNKNOWN)

    def cases_named(self, names: Array) -> Array:
        distinct, places = np.unique(names.astype(str), return_inverse=True)
        return np.array([self.case_named(name) for name in distinct], int)[places]

    def ids(self, cases: Array, frames: Array) -> Array:
        """A frame of NaN is the whole loop. One that the case does not have gives UNKNOWN."""
        count = self.shapes[cases, 0]
        whole = np.isnan(frames) | (count == 1)
        exists = (cases != UNKNOWN) & (whole | ((frames >= 0) & (frames < count)))
        within = np.where(whole | ~exists, np.where(count == 1, 0, count), frames).astype(int)
        return np.asarray(np.where(exists, self.first[cases] + within, UNKNOWN))
