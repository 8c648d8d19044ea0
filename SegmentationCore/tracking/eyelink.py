"""EyeLink's ASC export."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.tracking.recording import Recording, mean_of_eyes

_FIELD = r"[ \t]+(\S+)"


def is_eyelink(text: str) -> bool:
    # A newline is found many times faster than `^`.
    return bool(re.search(r"\n(SAMPLES|EVENTS)\s+\w+\s+(LEFT|RIGHT)\b", f"\n{text}"))


def read_eyelink(path: Path, text: str) -> Recording:
    """Its samples, or its fixations if it was exported without samples."""
    if other := re.search(r"^(?:SAMPLES|EVENTS)\s+(HREF|PUPIL)", text, re.MULTILINE):
        raise InputError(f"{path} has {other[1]} coordinates: export it with GAZE coordinates.")
    # Each block of samples says which eyes it has. Columns alone do not tell.
    _, *parts = re.split(r"^(SAMPLES\s.*)", text, flags=re.MULTILINE)
    times, points = [], []
    for heading, block in zip(parts[::2], parts[1::2], strict=True):
        eyes = 2 if re.search(r"LEFT\s+RIGHT", heading) else 1
        rows = _rows(r"^(\d[\d.]*)" + _FIELD * 3 * eyes, block)
        times.append(rows[:, 0])
        points.append(mean_of_eyes([rows[:, x : x + 2] for x in (1, 4)[:eyes]]))
    if sum(map(len, times)):
        time_ms = np.concatenate(times)
        return Recording(path=path, points=np.concatenate(points), time_ms=time_ms, on_screen=True)
    rows = _rows(r"^EFIX [LR]" + _FIELD * 5, text)
    return Recording(
        path=path,
        points=mean_of_eyes([rows[:, 3:]]),
        time_ms=rows[:, 0],
        duration_ms=rows[:, 2],
        on_screen=True,
    )


def _rows(pattern: str, text: str) -> Array:
    compiled = re.compile(pattern, re.MULTILINE)
    cells = np.array(compiled.findall(text), object).ravel()
    return np.array(pd.to_numeric(cells, errors="coerce"), float).reshape(-1, compiled.groups)
