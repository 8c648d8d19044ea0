"""`evaluate`: predictions and true labels to scores."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import Listener, ignore
from SegmentationCore.images.frames import is_echo
from SegmentationCore.images.reading import check_modality
from SegmentationCore.images.sources import Images, find_sources
from SegmentationCore.images.structures import Absent, Names
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.outputs import PathLike, check_outputs, write_result


def evaluate(
    *,
    predictions: Images,
    labels: Images,
    json: PathLike | None = None,
    modality: str | None = None,
    names: Names | None = None,
    label_map: str | Iterable[str] | Mapping[int, int | str] = (),
    absent: Absent = (),
    against: Images | None = None,
    overwrite: bool = False,
    listener: Listener = ignore,
) -> Evaluation:
    """Score predictions against true labels."""
    json, problems = None if json is None else Path(json).expanduser(), Problems()
    kind = check_modality(modality) if modality else None
    if kind is None and any(map(_is_echo, (predictions, labels))):
        kind = "echo"
    found = []
    for number, images in enumerate([labels, predictions] + ([] if against is None else [against])):
        with problems.gather():
            found.append(
                find_sources(images, role="predictions" if number else "labels", modality=kind)
            )
    if json:
        inputs = [source.path for sources in found for source in sources]
        check_outputs({json: ""}, inputs=inputs, overwrite=overwrite, problems=problems)
    problems.refuse_if_any()

    from SegmentationCore.metrics.comparison import compare

    evaluation, *others = (
        compare(
            each,
            found[0],
            names=names,
            label_map=label_map,
            absent=absent,
            echo=kind == "echo",
            listener=listener,
        )
        for each in found[1:]
    )
    if others:
        from SegmentationCore.metrics.paired import paired_tests

        evaluation = msgspec.structs.replace(
            evaluation, against=paired_tests(evaluation, others[0])
        )
    if json:
        write_result(json, msgspec.json.format(msgspec.json.encode(evaluation)) + b"\n")
    return evaluation


def _is_echo(images: Images) -> bool:
    """By the first image in a format that volumes have too, so a stray PNG decides nothing."""
    for modality in (None, "echo"):
        with suppress(InputError):
            return is_echo(find_sources(images, modality=modality)[0].load())
    return False
