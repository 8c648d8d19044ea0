"""HMC-QU as distributed: whole videos, masks of one heartbeat, and a sheet that links them."""

import zipfile
from functools import partial
from pathlib import Path

from SegmentationCore.errors import InputError, damaged
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.formats import read_file
from SegmentationCore.images.source import Role, Source

SHEET = "A4C.xlsx"

_NAME, _FIRST_FRAME = "ECHO", "One cardiac-cycle frames"


def _heartbeat(video: Path, masks: Path, first: int) -> Image:
    whole, count = read_file(video), len(read_file(masks).voxels)
    if not 0 <= first - 1 <= len(whole.voxels) - count:
        raise InputError(
            f"{video} does not have the {count} frames from {first} on that {SHEET} and its "
            "masks call for: download it again."
        )
    return whole.with_voxels(whole.voxels[first - 1 : first - 1 + count].copy())


def labelled_heartbeats(root: Path, role: Role) -> list[Source]:
    import pandas as pd

    try:
        sheet = pd.read_excel(root / SHEET, engine="openpyxl", usecols=[_NAME, _FIRST_FRAME])
    except ImportError as error:
        raise InputError(f"{root / SHEET} needs openpyxl: run `pip install openpyxl`.") from error
    except (ValueError, KeyError, zipfile.BadZipFile) as error:
        raise damaged(root / SHEET) from error
    # The headings take two rows, and the second is no number.
    firsts = pd.to_numeric(sheet[_FIRST_FRAME], errors="coerce").dropna()
    found = []
    for name, first in zip(map(str, sheet[_NAME][firsts.index]), firsts, strict=True):
        video = root / "HMC-QU" / "A4C" / f"{name}.avi"
        masks = root / "LV Ground-truth Segmentation Masks" / f"Mask_{name}.mat"
        if masks.is_file():
            load = partial(_heartbeat, video, masks, int(first))
            scan = Source(name, str(video), video, load, (video, masks, root / SHEET))
            found.append(Source.of_file(name, masks) if role == "labels" else scan)
    return found
