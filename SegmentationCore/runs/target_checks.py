"""Checking an adaptation's cases against the model, before it starts."""

import math
from collections.abc import Mapping, Sequence

import torch

from SegmentationCore.errors import InputError
from SegmentationCore.events import Listener, Notice
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.images.cases import Case
from SegmentationCore.images.structures import name_key
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.metrics.numbering import Overlaps
from SegmentationCore.training.case_store import CaseStore, StoredCase

_CASES_SURVEYED, _LEAST_TO_REFUSE = 40, 3
# Some frames that are shown rightly look better flipped.
_CHANCE = 0.15


def check_numbering(
    cases: Sequence[Case],
    loaded: Sequence[Mapping[int, StoredCase]],
    store: CaseStore,
    segmenter: Segmenter,
    names: Mapping[int, str],
) -> None:
    """Refuse labels, matched by value, whose values evidently stand for other structures."""
    values = [0, *names]
    for case, parts in zip(cases, loaded, strict=True):
        own_names = map(name_key, case.contents.names.values()) if case.contents else ()
        if case.contents is None or set(own_names) & set(map(name_key, names.values())):
            continue
        overlaps = Overlaps()
        for part in parts.values():
            if part.annotated.any():
                predicted = most_probable(segmenter.predict(store.volume(part)).probabilities)
                overlaps.add(predicted, store.classes(part).numpy())
        if crossed := overlaps.crossed():
            own = {index: value for value, index in case.classes.items()}
            found = ", ".join(f"{own[t]} lies on {names[values[p]]}" for t, p in crossed.items())
            raise InputError(
                f"{case.contents.origin} is numbered differently from the model (its {found}): "
                "renumber it, or save it as .seg.nrrd with named segments."
            )


def check_way_round(
    cases: Sequence[Case],
    loaded: Sequence[Mapping[int, StoredCase]],
    store: CaseStore,
    segmenter: Segmenter,
    listener: Listener,
) -> None:
    """A student of flipped frames would grow sure of its teacher's errors on them."""
    surveyed = list(zip(cases, loaded, strict=True))[:: math.ceil(len(cases) / _CASES_SURVEYED)]
    flipped = {}
    for case, parts in surveyed:
        frames = torch.cat([store.volume(part) for part in parts.values()])
        if shown := segmenter.wrong_way_round(frames):
            flipped[case.scan.origin] = shown
    if not flipped:
        return
    origin, shown = next(iter(flipped.items()))
    found = f"{origin} seems to be shown {shown} ({len(flipped)} of {len(surveyed)} cases tried do)"
    is_most = len(flipped) >= max(_LEAST_TO_REFUSE, 2 / 3 * len(surveyed))
    if is_most and not any(case.labels for case in cases):
        raise InputError(f"{found}: flip them to match the source's, or give labels for some.")
    if len(flipped) > _CHANCE * len(surveyed):
        listener(Notice(f"{found}: check that they are shown as the source's were."))
