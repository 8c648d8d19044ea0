"""Checking an adaptation's true labels against the model, before it starts."""

from collections.abc import Mapping, Sequence

from SegmentationCore.errors import InputError
from SegmentationCore.images.cases import Case
from SegmentationCore.inference.cleanup import most_probable
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.metrics.numbering import Overlaps
from SegmentationCore.training.case_store import CaseStore, StoredCase


def check_numbering(
    cases: Sequence[Case],
    loaded: Sequence[Mapping[int, StoredCase]],
    store: CaseStore,
    segmenter: Segmenter,
    names: Mapping[int, str],
) -> None:
    """Refuse unnamed labels whose values evidently stand for other structures than the model's."""
    values = [0, *names]
    for case, parts in zip(cases, loaded, strict=True):
        if case.contents is None or case.contents.names:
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
