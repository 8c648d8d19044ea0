"""Scoring a set of predictions against a set of label files."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import Listener, Notice, track
from SegmentationCore.geometry.alignment import extended_over, on_grid_of
from SegmentationCore.geometry.image import Image, SizeUnit
from SegmentationCore.geometry.shape import occupied
from SegmentationCore.images.cases import inspect_labels
from SegmentationCore.images.pairing import pair
from SegmentationCore.images.placing import place_labels
from SegmentationCore.images.source import Source
from SegmentationCore.images.structures import Absent, LabelContents, Names, parse_absent, renumber
from SegmentationCore.metrics.matching import LabelMap, Matching, match_labels
from SegmentationCore.metrics.numbering import Overlaps
from SegmentationCore.metrics.results import Evaluation, summarise

Inspect = Callable[[Source], tuple[Image, LabelContents]]


def compare(
    predictions: Sequence[Source],
    labels: Sequence[Source],
    *,
    names: Names | None,
    label_map: LabelMap,
    absent: Absent,
    echo: bool,
    listener: Listener,
) -> Evaluation:
    problems = Problems()
    paired = pair(predictions, labels, problems, noun="prediction")
    pairs = [(source, paired[source.name]) for source in predictions if source.name in paired]
    # A lone pair is read once. More are read twice, so that memory does not grow with them.
    read = lru_cache(maxsize=2)(partial(inspect_labels, echo=echo))
    # Readers change the warning filters, which threads may put back in the wrong order.
    with warnings.catch_warnings(), ThreadPoolExecutor() as pool:
        # The first pair is read while SciPy loads. A file that fails does so again below.
        pool.map(read, pairs[0] if pairs else ())
        from SegmentationCore.metrics.case import score_case
    contents, units = [], set()
    for files in track(pairs, "Checking", listener):
        with problems.gather():
            both, unit = _inspect(*files, read)
            contents.append(both)
            units.add(unit)
    problems.refuse_if_any()
    if len(units) > 1:
        listener(Notice("Some cases have no pixel spacing, so all are measured in pixels."))
    unit = units.pop() if len(units) == 1 else "px"
    if skipped := [source.name for source in predictions if source.name not in paired]:
        listener(Notice(f"Not scored, for want of labels: {', '.join(skipped)}."))

    matching = match_labels(*zip(*contents, strict=True), names=names, label_map=label_map)
    has_masks = echo and any(true.is_mask and not true.names for _, true in contents)
    if has_masks and not (label_map or names):
        listener(Notice("Masks of 0 and 255 are taken for the wall. For another, use --label-map."))
    values, titles = list(matching.structures), list(matching.structures.values())
    declared = parse_absent(absent, [source.name for source, _ in pairs], matching.structures)
    overlaps, scores, unscored = Overlaps(), {}, []
    for number, (prediction, label) in enumerate(track(pairs, "Scoring", listener)):
        predicted, true = _on_one_grid(prediction, label, matching, number, read)
        box = occupied(predicted.voxels, true.voxels)
        predicted = predicted.with_voxels(predicted.voxels[box])
        true = replace(true, voxels=true.voxels[box], spacing_known=unit != "px")
        if true.voxels.any():
            shown = true.voxels.any(axis=(1, 2)) if echo else slice(None)
            overlaps.add(predicted.voxels[shown], true.voxels[shown])
        lacking = [values.index(value) + 1 for value in declared[prediction.name]]
        name = prediction.name
        scores[name], extra = score_case(name, predicted, true, titles, lacking)
        unscored += extra
    crossed = overlaps.crossed()
    if not matching.vouched.issuperset(crossed):
        raise _numbering_error(pairs[0][1], matching, crossed)
    for true_index, index in crossed.items():
        listener(Notice(f"The true {titles[true_index - 1]} is predicted as {titles[index - 1]}."))
    evaluation = summarise(scores, titles, unscored, unit)
    if not evaluation.labels:
        raise InputError(f"{labels[0].origin} labels nothing to score: check the label values.")
    return evaluation


def _inspect(
    prediction: Source, label: Source, inspect: Inspect
) -> tuple[list[LabelContents], SizeUnit]:
    problems, read = Problems(), []
    for source in (prediction, label):
        with problems.gather():
            read.append(inspect(source))
    problems.refuse_if_any()
    placed = place_labels(read[1][0], label, read[0][0], prediction)
    return [contents for _, contents in read], placed.size_unit


def _on_one_grid(
    prediction: Source, label: Source, matching: Matching, number: int, inspect: Inspect
) -> tuple[Image, Image]:
    """Class indices on the labels' grid, widened so that cropped labels hide no false positive."""
    predicted, true = (inspect(source)[0] for source in (prediction, label))
    true = extended_over(place_labels(true, label, predicted, prediction), predicted)
    return (
        true.with_voxels(renumber(on_grid_of(predicted, true), matching.predicted[number])),
        true.with_voxels(renumber(true.voxels, matching.true[number])),
    )


def _numbering_error(label: Source, matching: Matching, crossed: dict[int, int]) -> InputError:
    true_values = {index: value for file in matching.true for value, index in file.items()}
    predicted_values = list(matching.structures)
    found = ",".join(f"{true_values[t]}={predicted_values[p - 1]}" for t, p in crossed.items())
    return InputError(
        f"{label.origin} is numbered differently from the predictions (by overlap, {found}): "
        "pass --label-map TRUE=PREDICTED,... for every structure to score."
    )
