"""Deciding which predicted value stands for the same structure as which true value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from SegmentationCore.errors import InputError
from SegmentationCore.images.structures import (
    LabelContents,
    Names,
    gather_structures,
    match_values,
    name_key,
    parse_names,
    placeholder,
    real_names,
    split_items,
)

LabelMap = str | Iterable[str] | Mapping[int, int | str]


@dataclass(frozen=True)
class Matching:
    """
    Attributes:
        structures: The name of each structure, by its value in the predictions.
        predicted, true: For each file, the class index of each of its values.
    """

    structures: dict[int, str]
    predicted: list[dict[int, int]]
    true: list[dict[int, int]]


def match_labels(
    predictions: Sequence[LabelContents],
    labels: Sequence[LabelContents],
    *,
    names: Names | None,
    label_map: LabelMap,
) -> Matching:
    """Match by `label_map` if there is one; otherwise by name where known, and then by value."""
    given = parse_names(names, {value for file in labels for value in file.volumes_ml})
    labels = [replace(file, names=file.names | given) for file in labels]
    # A structure that a prediction lists but does not show is one that the model missed.
    listing = [
        replace(f, volumes_ml=dict.fromkeys(f.listed, 0.0) | f.volumes_ml) for f in predictions
    ]
    structures = gather_structures(listing, None)
    predicted = [match_values(file, structures) for file in predictions]

    true: list[dict[int, int | None]]
    if explicit := _parse_label_map(label_map, structures):
        structures = {v: structures.get(v, placeholder(v)) for v in sorted(explicit.values())}
        true = [dict(explicit) for _ in labels]
    else:
        true = [_match_or_add(file, structures, predictions) for file in labels]

    for file, matches in zip(labels, true, strict=True):
        for value, name in file.names.items():
            if (match := matches.get(value)) and match not in real_names(structures):
                structures[match] = name
    index_of = {value: index for index, value in enumerate(sorted(structures), start=1)}
    predicted_classes, true_classes = (
        [{v: index_of[match] for v, match in file.items() if match in index_of} for file in side]
        for side in (predicted, true)
    )
    return Matching(dict(sorted(structures.items())), predicted_classes, true_classes)


def _match_or_add(
    file: LabelContents, structures: dict[int, str], predictions: Sequence[LabelContents]
) -> dict[int, int | None]:
    """Add to `structures` what was never predicted, so that it counts as missed."""
    matches = match_values(file, structures)
    unmatched = [value for value, match in matches.items() if match is None]
    if unmatched and any(prediction.listed for prediction in predictions):
        strange = ", ".join(file.names.get(value, str(value)) for value in unmatched)
        known = ", ".join(f"{value}={name}" for value, name in structures.items())
        raise InputError(
            f"{file.origin} has labels ({strange}) that the predictions ({known}) do not, so the "
            "two are numbered or named differently: pass --label-map TRUE=PREDICTED,... for the "
            "structures to score."
        )
    for value in unmatched:
        free = max(*structures, *matches) + 1 if value in structures else value
        structures[free], matches[value] = file.names.get(value, placeholder(value)), free
    return matches


def _parse_label_map(label_map: LabelMap, structures: Mapping[int, str]) -> dict[int, int]:
    if isinstance(label_map, Mapping):
        label_map = [f"{true}={predicted}" for true, predicted in label_map.items()]
    by_name = {name_key(name): value for value, name in structures.items()}
    parsed = {}
    for item in split_items(label_map):
        true, _, predicted = (part.strip() for part in item.partition("="))
        value = int(predicted) if predicted.isdecimal() else by_name.get(name_key(predicted))
        if not (true.isdecimal() and int(true) and value):
            raise InputError(
                f"--label-map {item} is not TRUE=PREDICTED: give a value in the labels, and a "
                f"value or name in the predictions ({', '.join(structures.values())})."
            )
        parsed[int(true)] = value
    return parsed
