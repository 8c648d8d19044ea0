"""From checked cases to a store that training can draw from."""

from collections.abc import Sequence

import numpy as np
import torch

from SegmentationCore.errors import as_refusal
from SegmentationCore.events import Listener, track
from SegmentationCore.geometry.frame_grid import FrameGrid
from SegmentationCore.geometry.grid_spec import GridSpec
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.cases import Case
from SegmentationCore.images.reading import read_scan
from SegmentationCore.settings import Modality
from SegmentationCore.training.case_store import CaseStore, StoredCase

# Neighbouring frames say much the same, and one long loop must not drown out the other cases.
_FRAMES_PER_CINE = 32


def load_cases(
    cases: Sequence[Case],
    modality: Modality,
    grid: GridSpec,
    store: CaseStore,
    *,
    template: Image | None,
    labelled_only: bool,
    listener: Listener,
) -> list[dict[int, StoredCase]]:
    """For each case, what was stored, by frame. A volume is stored whole, as frame 0."""
    loaded = []
    for case in track(cases, "Loading", listener):
        scan = read_scan(case.scan, modality)
        with as_refusal(case.scan.origin):
            working = working_grid(scan, modality, grid, template)
        native = case.read_classes(scan)
        classes = None if native is None else working.classes_from_native(native)
        if isinstance(working, FrameGrid):
            loaded.append(_store_frames(case, working, classes, store, labelled_only))
            continue
        loaded.append({0: store.add(working.volume)})
        if classes is not None:
            store.annotate(loaded[-1][0], classes, [*case.classes.values(), *case.absent])
    return loaded


def _store_frames(
    case: Case,
    working: FrameGrid,
    classes: torch.Tensor | None,
    store: CaseStore,
    labelled_only: bool,
) -> dict[int, StoredCase]:
    gaze = working.maps_from_native(case.gaze()) if case.gaze else None
    labelled, gazed = (
        (working.volume * 0 if maps is None else maps).flatten(1).any(dim=1).numpy()
        for maps in (classes, gaze)
    )
    labelled |= classes is not None and not labelled.any()
    chosen = list(np.flatnonzero(labelled))
    for wanted in () if labelled_only else (gazed & ~labelled, ~gazed & ~labelled):
        chosen += _spread(np.flatnonzero(wanted), _FRAMES_PER_CINE - len(chosen))
    stored = {}
    for frame in sorted(map(int, chosen)):
        stored[frame] = store.add(working.volume[frame, None])
        if classes is not None and labelled[frame]:
            shown = [index for index in classes[frame].unique().tolist() if index]
            store.annotate(stored[frame], classes[frame, None], [*shown, *case.absent])
        if gaze is not None and gazed[frame]:
            store.set_gaze(stored[frame], gaze[frame, None])
    return stored


def _spread(frames: Array, most: int) -> list[np.intp]:
    count = max(0, min(most, len(frames)))
    return list(frames[np.linspace(0, len(frames) - 1, count).round().astype(int)])
