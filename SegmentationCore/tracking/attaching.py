"""Giving each case its gaze, and refusing gaze that evidently does not belong."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import GazeTally
from SegmentationCore.images.cases import Case
from SegmentationCore.images.formats import image_stem
from SegmentationCore.outputs import PathLike
from SegmentationCore.tracking import heatmaps
from SegmentationCore.tracking.frame_index import UNKNOWN, FrameIndex
from SegmentationCore.tracking.options import GazeOptions
from SegmentationCore.tracking.placing import (
    FATES,
    INVALID,
    NO_SUCH_FRAME,
    OFF_IMAGE,
    USED,
    Placed,
    place_by_log,
    place_by_name,
)
from SegmentationCore.tracking.reading import read_recording
from SegmentationCore.tracking.reading_log import read_log

Paths = PathLike | Sequence[PathLike]

_TABLES = (".csv", ".tsv", ".txt", ".asc", ".log", ".dat")
# A file with fewer samples is judged with the others: it may be one badly recorded frame.
_SAMPLES_OF_A_READER = 500


def find_gaze(paths: Paths, log: Path | None = None) -> list[Path]:
    """The files given, and the heatmaps and tables at any depth in the folders given."""
    found = []
    for given in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(given).expanduser()
        inside = [
            file
            for file in sorted(path.rglob("*"))
            if (image_stem(file.name) or file.suffix.lower() in _TABLES) and file.is_file()
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
            if not (log and log.exists() and file.samefile(log))
        ]
        if not (inside or path.is_file()):
            raise InputError(f"{path} does not exist or holds no gaze: check the path.")
        found += inside or [path]
    return found


def attach_gaze(
    cases: Sequence[Case], files: Sequence[Path], options: GazeOptions, log: Path | None = None
) -> GazeTally:
    index = FrameIndex(cases)
    maps = [file for file in files if image_stem(file.name)]
    if 0 < len(maps) < len(files):
        table = next(file for file in files if file not in maps)
        raise InputError(f"{table} is a table and {maps[0]} an image: give one kind of gaze.")
    fates, notes = (
        (_attach_maps(index, maps), ()) if maps else _attach_samples(index, files, options, log)
    )
    return GazeTally(
        unit="heatmaps" if maps else "samples",
        used=fates.pop(USED),
        unused={fate: count for fate, count in fates.items() if count},
        cases=sum(case.gaze is not None for case in cases),
        notes=notes,
    )


def _attach_maps(index: FrameIndex, files: Sequence[Path]) -> Counter[str]:
    by_case = defaultdict(list)
    for file in files:
        by_case[index.case_named(file.name)].append(file)
    fates, problems = Counter({NO_SUCH_FRAME: len(by_case.pop(UNKNOWN, ()))}), Problems()
    for number, own in by_case.items():
        case = index.cases[number]
        with problems.gather():
            if case.scan.path and case.scan.path.resolve() in [file.resolve() for file in own]:
                raise InputError(f"{own[0].parent} holds the frames, not gaze: give the heatmaps.")
            load = partial(heatmaps.from_files, own, case)
            case.gaze = load if load().any() else None
            fates[USED if case.gaze else "blank"] += len(own)
    problems.refuse_if_any()
    if not fates[USED]:
        raise InputError(
            f"{files[0]} and the other heatmaps are blank or match no image: name them after "
            f"their frames, such as '{index.cases[0].scan.name}'."
        )
    return fates


def _attach_samples(
    index: FrameIndex, files: Sequence[Path], options: GazeOptions, log_path: Path | None
) -> tuple[Counter[str], tuple[str, ...]]:
    log = read_log(log_path, index) if log_path else None
    problems, placed = Problems(), {}
    fates: Counter[str] = Counter()
    for file in files:
        with problems.gather():
            recording = read_recording(file, options)
            if np.isnan(recording.points).all():
                fates[INVALID] += len(recording.points)
                continue
            placed[file] = own = (
                place_by_log(recording, log, index, options)
                if log
                else place_by_name(recording, index, options)
            )
            fates.update(own.fates)
            if log or own.fates[USED] + own.fates[OFF_IMAGE] >= _SAMPLES_OF_A_READER:
                _check_lands({file: own})
    problems.refuse_if_any()
    if not placed:
        raise InputError(f"{files[0]} has no valid gaze: check the export, and its columns.")
    _check_lands(placed)
    for number, load in heatmaps.from_samples(
        [*placed.values()], index, options.pool_frames
    ).items():
        index.cases[number].gaze = load
    return fates, tuple(note for each in placed.values() for note in each.notes)


def _check_lands(placed: dict[Path, Placed]) -> None:
    fates = sum((Counter(each.fates) for each in placed.values()), Counter[str]())
    if fates[USED] and fates[USED] >= fates[OFF_IMAGE]:
        return
    del fates[USED], fates[INVALID]
    fate = min(fates, key=FATES.index)
    file = max(placed, key=lambda file: placed[file].fates[fate])
    raise InputError(f"{file} has most of its gaze {fate}: {placed[file].hints[fate]}.")
