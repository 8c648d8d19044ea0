"""Deciding which predicted value stands for the same structure as which true value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from SegmentationCore.errors import InputError
from SegmentationCore.images.structures import (
    LabelContents,
    Names,
    check_one_numbering,
    gather_structures,
    match_values,
    name_key,
    parse_names,
    placeholder,
    real_names,
    split_items,
)

LabelMap = str | Iterable[str] | Mapping[Any, int | str]


@dataclass(frozen=True)
class Matching:
    """
    Attributes:
        structures: The name of each structure, by its value in the predictions.
        predicted, true: For each file, the class index of each of its values.
        vouched: Class indices that names or the user matched, rather than values alone.
    """

    structures: dict[int, str]
    predicted: list[dict[int, int]]
    true: list[dict[int, int]]
    vouched: set[int]


def match_labels(
    predictions: Sequence[LabelContents],
    labels: Sequence[LabelContents],
    *,
    names: Names | None,
    label_map: LabelMap,
) -> Matching:
    """Match by `label_map` if there is one; otherwise by name where known, and then by value."""
    given = parse_names(names, {value for file in labels for value in file.sizes})
    labels = [replace(file, names=file.names | given) for file in labels]
    # A structure that a prediction lists but does not show is one that the model missed.
    listing = [replace(f, sizes=dict.fromkeys(f.listed, 0.0) | f.sizes) for f in predictions]
    structures = gather_structures(listing, None)
    predicted = [match_values(file, structures) for file in predictions]

    true: list[dict[int, int | None]]
    remedy = "pass --label-map NAME=PREDICTED,... with the names in the labels"
    if explicit := _parse_label_map(label_map, structures, predictions, labels):
        structures = {v: structures.get(v, placeholder(v)) for v in sorted(explicit.values())}
        by_value = [
            replace(file, names={v: name for v, name in file.names.items() if str(v) in explicit})
            for file in labels
        ]
        check_one_numbering(by_value, (), remedy)
        true = [
            {
                value: explicit.get(str(value)) or explicit.get(name_key(file.names.get(value, "")))
                for value in file.sizes
            }
            for file in labels
        ]
    else:
        check_one_numbering(labels, structures.values(), remedy)
        true = [_match_or_add(file, structures, predictions) for file in labels]

    true_names = {name_key(name) for file in labels for name in file.names.values()}
    vouched = [v for v, name in structures.items() if explicit or name_key(name) in true_names]
    for file, matches in zip(labels, true, strict=True):
        for value, name in file.names.items():
            if (match := matches.get(value)) and match not in real_names(structures):
                structures[match] = name
    index_of = {value: index for index, value in enumerate(sorted(structures), start=1)}
    predicted_classes, true_classes = (
        [{v: index_of[match] for v, match in file.items() if match in index_of} for file in side]
        for side in (predicted, true)
    )
    return Matching(
        dict(sorted(structures.items())),
        predicted_classes,
        true_classes,
        {index_of[value] for value in vouched},
    )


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


def _parse_label_map(
    label_map: LabelMap,
    structures: Mapping[int, str],
    predictions: Sequence[LabelContents],
    labels: Sequence[LabelContents],
) -> dict[str, int]:
    """Predicted values, by the true value as text or by the key of the true name."""
    if isinstance(label_map, Mapping):
        label_map = [f"{true}={predicted}" for true, predicted in label_map.items()]
    by_name = {name_key(name): value for value, name in structures.items()}
    true_names = {name_key(name) for file in labels for name in file.names.values()}
    # Without a list of what the model knows, a value that never shows may be a missed structure.
    all_listed = all(file.listed for file in predictions)
    parsed = {}
    for item in split_items(label_map):
        true, _, predicted = (part.strip() for part in item.partition("="))
        value = int(predicted) if predicted.isdecimal() else by_name.get(name_key(predicted))
        is_true = int(true) > 0 if true.isdecimal() else name_key(true) in true_names
        if not (is_true and value) or (all_listed and value not in structures):
            known = ", ".join(f"{value}={name}" for value, name in structures.items())
            raise InputError(
                f"--label-map {item} is not TRUE=PREDICTED: give a value or name in the labels, "
                f"and one in the predictions ({known})."
            )
        parsed[str(int(true)) if true.isdecimal() else name_key(true)] = value
    return parsed
