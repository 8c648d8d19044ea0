"""HMC-QU as distributed: whole videos, masks of one heartbeat, and a sheet that links them."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

from SegmentationCore.errors import InputError, damaged
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.formats import read_file

SHEET = "A4C.xlsx"

_NAME, _FIRST_FRAME = "ECHO", "One cardiac-cycle frames"


@dataclass(frozen=True)
class Heartbeat:
    """`start` counts from 0."""

    name: str
    video: Path
    masks: Path
    start: int

    def frames(self) -> Image:
        video, count = read_file(self.video), len(read_file(self.masks).voxels)
        if not 0 <= self.start <= len(video.voxels) - count:
            raise InputError(
                f"{self.video} does not have the {count} frames from {self.start + 1} on that "
                f"{SHEET} and its masks call for: download it again."
            )
        return video.with_voxels(video.voxels[self.start : self.start + count].copy())


def labelled_heartbeats(root: Path) -> list[Heartbeat]:
    import pandas as pd

    try:
        sheet = pd.read_excel(root / SHEET, engine="openpyxl", usecols=[_NAME, _FIRST_FRAME])
    except ImportError as error:
        raise InputError(f"{root / SHEET} needs openpyxl: run `pip install openpyxl`.") from error
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise damaged(root / SHEET) from error
    # The headings take two rows, and the second is no number.
    firsts = pd.to_numeric(sheet[_FIRST_FRAME], errors="coerce").dropna()
    beats = (
        Heartbeat(
            name,
            root / "HMC-QU" / "A4C" / f"{name}.avi",
            root / "LV Ground-truth Segmentation Masks" / f"Mask_{name}.mat",
            int(first) - 1,
        )
        for name, first in zip(map(str, sheet[_NAME][firsts.index]), firsts, strict=True)
    )
    return [beat for beat in beats if beat.masks.is_file()]
