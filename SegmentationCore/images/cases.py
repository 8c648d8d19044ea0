"""Checking a whole set of cases before training. Needs no torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from SegmentationCore.errors import Problems, Skipped
from SegmentationCore.events import CaseTable, Listener, Notice, track
from SegmentationCore.geometry.alignment import on_grid_of
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.images.pairing import pair
from SegmentationCore.images.placing import place_labels
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.source import Source
from SegmentationCore.images.sources import Images, find_sources
from SegmentationCore.images.structures import (
    MASK_VALUE,
    Absent,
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
        shape, spacing_known, frame_ms: The scan's.
        gaze: Makes (frames, rows, columns) heatmaps that span the frame, at any size.
    """

    scan: Source
    labels: Source | None = None
    contents: LabelContents | None = None
    classes: dict[int, int] = field(default_factory=dict)
    absent: set[int] = field(default_factory=set)
    shape: tuple[int, ...] = ()
    spacing_known: bool = True
    frame_ms: float | None = None
    gaze: Callable[[], Array] | None = None

    def size_of(self, index: int) -> float:
        sizes = self.contents.sizes if self.contents else {}
        return sum(sizes[value] for value, match in self.classes.items() if match == index)

    def read_classes(self, scan: Image) -> Array | None:
        """Class indices on the scan's grid."""
        if self.labels is None:
            return None
        labels = read_labels(self.labels, echo=scan.kind != "volume")[0]
        placed = place_labels(labels, self.labels, scan, self.scan)
        return renumber(on_grid_of(placed, scan), self.classes)


def inspect_cases(
    images: Images,
    labels: Images | None,
    modality: Modality,
    *,
    all_labelled: bool,
    problems: Problems,
    listener: Listener,
    series: str | None = None,
) -> list[Case]:
    """Read every file once, adding whatever is wrong to `problems`."""
    echo = modality == "echo"
    scans: list[Source] = []
    label_files: list[Source] = []
    with problems.gather():
        scans = find_sources(images, modality=modality, series=series)
    with problems.gather():
        label_files = (
            [] if labels is None else find_sources(labels, role="labels", modality=modality)
        )
    paired = pair(scans, label_files, problems, noun="scan") if scans else {}

    cases, skipped = [], []
    for source in track(scans, "Checking", listener):
        case, scan = Case(source, paired.get(source.name)), None
        with problems.gather(source.name):
            try:
                scan = read_scan(source, modality)
                case.shape, case.frame_ms = scan.voxels.shape, scan.frame_ms
                case.spacing_known = scan.spacing_known
            except Skipped as reason:
                skipped.append(str(reason))
                continue
        cases.append(case)
        if case.labels:
            with problems.gather(source.name):
                label_map, case.contents = inspect_labels(case.labels, echo=echo)
                if scan:
                    place_labels(label_map, case.labels, scan, case.scan)
        elif all_labelled and label_files:
            problems.add(
                f"{case.scan.origin} has no labels: add a label file of the same name.", source.name
            )
    if chosen := [
        f"{c.scan.name}: {c.scan.series}" for c in cases if c.scan.series.endswith("series)")
    ]:
        listener(Notice(f"Series used, which --series changes: {'; '.join(chosen)}."))
    for text in skipped:
        if cases:
            listener(Notice(f"Skipped: {text}"))
        else:
            problems.add(text)
    return cases


def inspect_labels(source: Source, *, echo: bool) -> tuple[Image, LabelContents]:
    image, counts = read_labels(source, echo=echo)
    scale = 1 / max(1, int(image.voxels.any(axis=(1, 2)).sum())) if echo else image.voxel_size
    return image, LabelContents(
        source.origin,
        {value: count * scale for value, count in counts.items()},
        real_names(image.names),
        listed=tuple(image.names or ()),
        is_echo=echo,
        is_mask=list(counts) == [MASK_VALUE],
    )


def assign_classes(
    cases: Sequence[Case],
    structures: Mapping[int, str],
    absent: Absent,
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
                f"({', '.join(strange)}): keep only {expected}.",
                case.scan.name,
            )
        elif not case.classes and not case.absent:
            problems.add(
                f"{contents.origin} labels nothing: remove the case, or say with --absent "
                "which structures it lacks.",
                case.scan.name,
            )


def case_table(
    cases: Sequence[Case], structures: Mapping[int, str], modality: Modality
) -> CaseTable:
    def cell(case: Case, index: int) -> float | Literal["unknown", "absent"]:
        return case.size_of(index) or ("absent" if index in case.absent else "unknown")

    unit = "px" if modality == "echo" else "mL"
    indices = range(1, len(structures) + 1)
    rows = {case.scan.name: [cell(case, index) for index in indices] for case in cases}
    return CaseTable(list(structures.values()), rows, unit)
