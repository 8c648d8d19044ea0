"""Which structure each label value stands for."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Array
from SegmentationCore.images.naming import folded

Names = str | Sequence[str] | Mapping[int, str]
# Items of `[case:]structure`, or pairs of a case and a structure, whose names may hold anything.
Absent = str | Iterable[str | tuple[str, str]]

MASK_VALUE = 255
_CAMUS_WALL = 2
_PLACEHOLDER = re.compile(r"(label|segment)[_ ]\d+", re.IGNORECASE)


@dataclass(frozen=True)
class LabelContents:
    """What one label file holds.

    Attributes:
        sizes: For each value that has voxels: mL, or pixels in each frame that shows anything.
        names: The meaningful names in its header.
        listed: Every value in its header, with or without voxels or a meaningful name.
        is_mask: Whether it has nothing but 0 and 255.
    """

    origin: str
    sizes: dict[int, float]
    names: dict[int, str]
    listed: tuple[int, ...] = ()
    is_mask: bool = False
    is_echo: bool = False


def real_names(names: Mapping[int, str] | None) -> dict[int, str]:
    """Without made-up names such as `Segment_1`, which say nothing about anatomy."""
    return {v: name for v, name in (names or {}).items() if not _PLACEHOLDER.fullmatch(name)}


def placeholder(value: int) -> str:
    return f"label_{value}"


def name_key(name: str) -> str:
    """The same for `Right kidney`, `right_kidney` and `kidney-right`."""
    return " ".join(sorted(re.findall(r"[^\W_]+", folded(name)))) or name


def split_items(items: str | Iterable[object]) -> list[str]:
    """Items from comma-separated text, or from a list of such texts."""
    text = items if isinstance(items, str) else ",".join(map(str, items))
    return [part.strip() for part in text.split(",") if part.strip()]


def parse_names(names: Names | None, values: Collection[int]) -> dict[int, str]:
    """Names by value, from a mapping, `value=name` items, or one name per value in rising order."""
    if isinstance(names, Mapping):
        names = [f"{value}={name}" for value, name in names.items()]
    items = split_items(names) if isinstance(names, str) else list(names or ())
    explicit = [match for item in items if (match := re.fullmatch(r"(\d+)\s*=\s*(.+)", item))]
    if len(explicit) == len(items):
        parsed = {int(match[1]): match[2] for match in explicit if int(match[1])}
    elif not explicit and len(items) == len(values):
        parsed = dict(zip(sorted(values), items, strict=True))
    else:
        raise InputError(
            f"--names has {len(items)} names, but the labels have the values "
            f"{', '.join(map(str, sorted(values)))}: give one name for each, or value=name for all."
        )
    if len({name_key(name) for name in parsed.values()}) < len(parsed):
        raise InputError("--names has the same name twice: give each value its own.")
    return parsed


def gather_structures(files: Sequence[LabelContents], names: Names | None) -> dict[int, str]:
    """The name of each structure in a set of label files, by the value that stands for it."""
    others = {value for file in files if not file.is_mask for value in file.sizes}
    if others == {1} and not files[0].is_echo:
        # Masks of 0 and 255 are the same as the others' of 0 and 1.
        files = [file for file in files if file.names or not file.is_mask]
    values = {value for file in files for value in file.sizes}
    structures = parse_names(names, values)
    for file in files:
        for value, name in file.names.items():
            is_new = name_key(name) not in map(name_key, structures.values())
            if is_new and value in file.sizes and not names:
                structures[max(*values, *structures) + 1 if value in structures else value] = name
    unnamed = {value for file in files for value in file.sizes if value not in file.names}
    return dict(sorted(({value: placeholder(value) for value in unnamed} | structures).items()))


def match_values(file: LabelContents, structures: Mapping[int, str]) -> dict[int, int | None]:
    """For each value in the file, the value of its structure: by name if both sides have one."""
    if file.is_mask and not file.names and MASK_VALUE not in structures:
        only = next(iter(structures)) if len(structures) == 1 else None
        return {MASK_VALUE: wall_value(structures) if file.is_echo else only}
    by_name = {name_key(name): value for value, name in real_names(structures).items()}
    named = {v: by_name.get(name_key(n)) for v, n in file.names.items() if v in file.sizes}
    matches: dict[int, int | None] = {}
    for value in file.sizes:
        is_another = value in named.values() or (value in named and value in by_name.values())
        by_number = value if value in structures and not is_another else None
        matches[value] = named.get(value) or by_number
    return matches


def wall_value(structures: Mapping[int, str]) -> int | None:
    """Which structure is the heart's wall: by its name, or else by CAMUS's numbering."""
    named = [v for v, name in structures.items() if re.search("wall|myo", name, re.IGNORECASE)]
    if len(candidates := named or list(structures)) == 1:
        return candidates[0]
    return _CAMUS_WALL if _CAMUS_WALL in candidates else None


def looked_at_value(looked_at: str | int | None, structures: Mapping[int, str]) -> int:
    value = (
        wall_value(structures) if looked_at is None else find_structure(str(looked_at), structures)
    )
    if value is None:
        known = ", ".join(f"{value}={name}" for value, name in structures.items())
        raise InputError(
            f"The model has no structure '{looked_at or 'wall'}': pass --looked-at with the one "
            f"that the reader looked at ({known})."
        )
    return value


def find_structure(text: str, structures: Mapping[int, str]) -> int | None:
    """The value of the structure that has this name or value."""
    values = {name_key(name): value for value, name in structures.items()}
    return (values | {str(value): value for value in structures}).get(name_key(text))


def check_one_numbering(
    files: Sequence[LabelContents], matched_by_name: Iterable[str], remedy: str
) -> None:
    """Refuse to go by values where the files' own names show that those differ between files."""
    exempt = set(map(name_key, matched_by_name))
    first: dict[int | str, tuple[int, str, str]] = {}
    for file in files:
        for value, name in file.names.items():
            if value not in file.sizes or name_key(name) in exempt:
                continue
            for key in (value, name_key(name)):
                other_value, other_name, origin = first.setdefault(key, (value, name, file.origin))
                if (other_value, name_key(other_name)) != (value, name_key(name)):
                    raise InputError(
                        f"{file.origin} has {value}={name} where {origin} has "
                        f"{other_value}={other_name}: {remedy}."
                    )


def renumber(voxels: Array, mapping: Mapping[int, int]) -> Array:
    """Replace values as mapped, and all others by 0. If that changes none, nothing is copied."""
    dtype = np.min_scalar_type(max(mapping.values(), default=0))
    if voxels.dtype == dtype and all(
        mapping.get(value) == value for value in range(1, int(voxels.max(initial=0)) + 1)
    ):
        return voxels
    result = np.zeros(voxels.shape, dtype)
    labelled = voxels != 0
    found = voxels[labelled]
    mapped = np.zeros(len(found), dtype)
    for old, new in mapping.items():
        mapped[found == old] = new
    result[labelled] = mapped
    return result


def parse_absent(
    absent: Absent, cases: Collection[str], structures: Mapping[int, str]
) -> dict[str, set[int]]:
    """By case, the structures to take as absent if unlabelled."""
    declared: dict[str, set[int]] = {case: set() for case in cases}
    pairs: list[tuple[str, str]] = []
    for given in [absent] if isinstance(absent, str) else absent:
        if isinstance(given, str):
            pairs += [text.rpartition(":")[::2] for text in split_items(given)]
        else:
            pairs.append(given)
    for case, structure in pairs:
        item = f"{case}:{structure}" if case else structure
        value = find_structure(structure, structures)
        if value is None or (case and case not in cases):
            raise InputError(
                f"--absent {item} names no labelled case and structure: write STRUCTURE or "
                f"CASE:STRUCTURE, with one of {', '.join(structures.values())}."
            )
        for name in [case] if case else cases:
            declared[name].add(value)
    return declared
