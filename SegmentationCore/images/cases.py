"""Checking a whole set of cases before training. Needs no torch."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import CaseTable, Listener, track
from SegmentationCore.geometry.alignment import lies_on, on_grid_of
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.images.pairing import pair
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.sources import Images, Source, find_sources
from SegmentationCore.images.structures import (
    LabelContents,
    check_one_numbering,
    match_values,
    parse_absent,
    real_names,
    renumber,
)
from SegmentationCore.settings import Modality


@dataclass
class Case:
    """A scan that has been checked, and its labels if it has any.

    Attributes:
        classes: For each value in the label file, its class index.
        absent: Class indices that the patient is declared not to have.
    """

    scan: Source
    labels: Source | None = None
    contents: LabelContents | None = None
    classes: dict[int, int] = field(default_factory=dict)
    absent: set[int] = field(default_factory=set)

    def read_classes(self, scan: Image) -> Array | None:
        """Class indices on the scan's grid."""
        if self.labels is None:
            return None
        return renumber(on_grid_of(read_labels(self.labels)[0], scan), self.classes)


def inspect_cases(
    images: Images,
    labels: Images | None,
    modality: Modality,
    *,
    all_labelled: bool,
    problems: Problems,
    listener: Listener,
) -> list[Case]:
    """Read every file once, adding whatever is wrong to `problems`."""
    scans: list[Source] = []
    label_files: list[Source] = []
    with problems.gather():
        scans = find_sources(images)
    with problems.gather():
        label_files = [] if labels is None else find_sources(labels)
    paired = pair(scans, label_files, problems, noun="scan") if scans else {}

    cases = [Case(scan, paired.get(scan.name)) for scan in scans]
    for case in track(cases, "Checking", listener):
        scan = None
        with problems.gather():
            scan = read_scan(case.scan, modality)
        if case.labels:
            with problems.gather():
                label_map, case.contents = inspect_labels(case.labels)
                if scan:
                    check_same_place(label_map, case.labels, scan, case.scan)
        elif all_labelled and label_files:
            problems.add(f"{case.scan.origin} has no labels: add a label file of the same name.")
    return cases


def inspect_labels(source: Source) -> tuple[Image, LabelContents]:
    image, sizes = read_labels(source)
    volumes = {value: size * image.voxel_ml for value, size in sizes.items()}
    return image, LabelContents(
        source.origin, volumes, real_names(image.names), tuple(image.names or ())
    )


def check_same_place(labels: Image, label_file: Source, image: Image, image_file: Source) -> None:
    if not lies_on(labels, image):
        raise InputError(
            f"{label_file.origin} is not in the same place as {image_file.origin}: check that they "
            "belong together, and save the labels with the scan's origin, spacing and direction."
        )


def assign_classes(
    cases: Sequence[Case],
    structures: Mapping[int, str],
    absent: str | Iterable[str],
    problems: Problems,
) -> None:
    """Fill in `classes` and `absent` for the labelled cases."""
    index_of = {value: index for index, value in enumerate(structures, start=1)}
    labelled = [(case, case.contents) for case in cases if case.contents]
    declared: dict[str, set[int]] = {}
    with problems.gather():
        declared = parse_absent(absent, [case.scan.name for case, _ in labelled], structures)
    with problems.gather():
        check_one_numbering(
            [contents for _, contents in labelled],
            structures.values(),
            "number all label files as the model does",
        )
    for case, contents in labelled:
        matches = match_values(contents, structures)
        case.classes = {value: index_of[match] for value, match in matches.items() if match}
        case.absent = {index_of[value] for value in declared.get(case.scan.name, ())}
        if strange := [contents.names.get(v, str(v)) for v in matches if v not in case.classes]:
            expected = ", ".join(f"{value}={name}" for value, name in structures.items())
            problems.add(
                f"{contents.origin} has labels that the model does not know "
                f"({', '.join(strange)}): keep only {expected}."
            )
        elif not case.classes and not case.absent:
            problems.add(
                f"{contents.origin} labels nothing: remove the case, or say with --absent "
                "which structures it lacks."
            )


def case_table(cases: Sequence[Case], structures: Mapping[int, str]) -> CaseTable:
    def cell(case: Case, index: int) -> float | Literal["unknown", "absent"]:
        volumes = case.contents.volumes_ml if case.contents else {}
        volume = sum(volumes[value] for value, match in case.classes.items() if match == index)
        return volume or ("absent" if index in case.absent else "unknown")

    indices = range(1, len(structures) + 1)
    rows = {case.scan.name: [cell(case, index) for index in indices] for case in cases}
    return CaseTable(list(structures.values()), rows)
