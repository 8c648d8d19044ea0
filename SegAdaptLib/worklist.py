"""Stepping through a folder of results, most doubtful first, and keeping corrections."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np
import slicer

from SegAdaptLib.scene import scans, views
from SegAdaptLib.scene.scans import Node, Scan
from SegAdaptLib.scene.segmentations import add_segmentation, labels_image, shown_names
from SegAdaptLib.scene.tables import table_node
from SegmentationCore import Image, InputError
from SegmentationCore.geometry.alignment import on_grid_of
from SegmentationCore.images.placing import place_labels
from SegmentationCore.images.reading import read_image, read_labels
from SegmentationCore.images.source import Source
from SegmentationCore.images.sources import find_sources
from SegmentationCore.images.structures import renumber
from SegmentationCore.images.writing import SUFFIXES, format_for, image_bytes
from SegmentationCore.outputs import is_from_another_input, write_result
from SegmentationCore.reports.cases_csv import read_cases_csv, write_cases_csv
from SegmentationCore.results import measured
from SegmentationCore.tables import Table

_TABLE = "cases.csv"
_ABSENT = ": absent"
_SIZE_UNITS = ("_ml", "_cm2", "_px")


@dataclass(frozen=True)
class OpenCase:
    """
    Attributes:
        saved: What the segmentation held when it was last read or written.
        structures: Those that the model looked for.
        scan_digest: Ties a correction to its scan, wherever the folders move.
    """

    name: str
    scan: Scan
    segmentation: Node
    saved: Image
    structures: dict[int, str]
    scan_digest: str


class Worklist:
    """Corrections go to a folder of their own, so that segmenting again cannot touch them.

    Attributes:
        cases: The names of those that have a result, most doubtful first.
        table: A node with each case's sizes, corrected where there is a correction.
    """

    def __init__(self, images: Path, out: Path, *, echo: bool) -> None:
        self.images, self.corrections = images, out / "corrected"
        self._out, self._echo = out, echo
        self._sources = {
            source.name: source
            for source in find_sources(images, modality="echo" if echo else None)
        }
        rows = read_cases_csv(out / _TABLE)
        own = (row for name, row in rows.items() if name in self._sources)
        self._rows = sorted(own, key=lambda row: float(row["quality"] or "inf"))
        for row in self._rows:
            if row["status"] == "ok":
                self._sources[row["case"]] = _as_segmented(self._sources[row["case"]], row)
        self.cases = [row["case"] for row in self._rows if row["status"] == "ok"]
        if not self.cases:
            raise InputError(
                f"{out} has no unedited {_TABLE} for the scans in {images}: segment them first."
            )
        for name in self.cases:
            path = _file_of(name, out)
            if path and is_from_another_input(path, self._sources[name].identity):
                raise InputError(
                    f"{path} is for a scan in another place: choose that folder or, if the scans "
                    "have moved, pass --overwrite and segment them again."
                )
        self.current: OpenCase | None = None
        self.table = table_node(self.summary())

    def summary(self) -> Table:
        corrected = read_cases_csv(self.corrections / _TABLE)
        columns = (c for row in [*self._rows, *corrected.values()] for c in row)
        sizes = [column for column in dict.fromkeys(columns) if column.endswith(_SIZE_UNITS)]
        rows = [
            [
                row["case"],
                "corrected"
                if row["case"] in corrected
                else row["status"].replace("ok", "to check"),
                row["quality"],
                *(corrected.get(row["case"], row).get(column, "") for column in sizes),
                row["error"] or corrected.get(row["case"], row)["flags"],
            ]
            for row in self._rows
        ]
        return Table("Worklist sizes", ["case", "state", "quality", *sizes, "flags"], rows)

    def open(self, name: str) -> OpenCase:
        """Put a case in the scene in place of the last one, whose edits are saved."""
        if name not in self.cases:
            raise InputError(f"{name} has no result: see why in {self._out / _TABLE}.")
        self.close()
        source = self._sources[name]
        image = read_image(source, echo=self._echo)
        digest = image.digest()
        file = self._labels_file(name, digest)
        labels = read_labels(file, echo=self._echo)[0]
        voxels = on_grid_of(place_labels(labels, file, image, source), image)
        saved, scan = image.with_voxels(voxels, names=labels.names), scans.add_scan(image, name)
        node = add_segmentation(saved, scan, f"{name} segmentation", predicted=True)
        row = self._rows[self.cases.index(name)]
        structures = {v: n for v, n in (labels.names or {}).items() if row.get(f"{n}_quality")}
        self.current = OpenCase(name, scan, node, saved, structures, digest)
        views.show(scan)
        views.centre_on(scan, voxels)
        return self.current

    def step(self, by: int = 1) -> OpenCase:
        place = self.cases.index(self.current.name) + by if self.current else 0
        return self.open(self.cases[min(max(place, 0), len(self.cases) - 1)])

    def save(self, *, only_if_edited: bool = False) -> None:
        """Keep the open case as true labels. An empty segment then means an absent structure."""
        if not (case := self._present_case()):
            if only_if_edited:
                return
            raise InputError("No case is open: open one first.")
        labels = labels_image(case.segmentation, case.scan, case.structures)
        if only_if_edited and np.array_equal(labels.voxels, case.saved.voxels):
            return
        names, source = case.structures | shown_names(labels), self._sources[case.name]
        classes = renumber(labels.voxels, {value: n for n, value in enumerate(names, start=1)})
        result = measured(case.name, case.saved, classes, names)
        assert result.labels
        file_format = format_for(source, "auto")
        path = self.corrections / f"{case.name}{SUFFIXES[file_format]}"
        write_result(path, image_bytes(result.labels, file_format), case.scan_digest)
        flags = tuple(name + _ABSENT for name, size in result.sizes.items() if not size)
        write_cases_csv(self.corrections / _TABLE, [replace(result, flags=flags)])
        self.current = replace(case, saved=case.saved.with_voxels(labels.voxels, names=names))
        self.table = table_node(self.summary(), self.table)

    def close(self) -> None:
        """Save any edits, and take the open case out of the scene."""
        self.save(only_if_edited=True)
        if self.current:
            scans.remove([self.current.segmentation, self.current.scan.node])
        self.current = None

    def rescue(self) -> Path | None:
        """Write the open segmentation as Slicer would, for when `save` refuses it."""
        if not (case := self._present_case()):
            return None
        node = scans.holder_of(case.segmentation)
        node.AddDefaultStorageNode()
        storage, stamp = node.GetStorageNode(), f"{datetime.now():%Y-%m-%d %H.%M.%S}"
        path = (
            self._out / "unsaved" / f"{case.name} {stamp}.{storage.GetDefaultWriteFileExtension()}"
        )
        path.parent.mkdir(exist_ok=True)
        storage.SetFileName(str(path))
        return path if storage.WriteData(node) else None

    def _present_case(self) -> OpenCase | None:
        case = self.current
        nodes = (case.segmentation, case.scan.node) if case else ()
        return case if all(map(slicer.mrmlScene.IsNodePresent, nodes)) else None

    def _labels_file(self, name: str, scan_digest: str) -> Source:
        correction = _file_of(name, self.corrections)
        if correction and is_from_another_input(correction, scan_digest):
            raise InputError(
                f"{correction} was drawn on another scan of the same name: "
                "segment these scans into a folder of their own."
            )
        if not (path := correction or _file_of(name, self._out)):
            raise InputError(
                f"{self._out} no longer holds the result for {name}: segment it again."
            )
        return find_sources(path, modality="echo" if self._echo else None)[0]


def _as_segmented(source: Source, row: dict[str, str]) -> Source:
    """In a DICOM study, the series that the result is of."""
    series = row.get("series", "")
    if source.series == series:
        return source
    for other in find_sources(source.path, series=series.partition(" ")[0]):
        if other.series == series:
            return replace(other, name=source.name)
    raise InputError(f"{source.origin} no longer has the series {series}: segment it again.")


def _file_of(name: str, folder: Path) -> Path | None:
    paths = (folder / f"{name}{suffix}" for suffix in SUFFIXES.values())
    return next(filter(Path.is_file, paths), None)


def absent_in_corrections(folder: Path) -> list[tuple[str, str]]:
    """The cases and structures that were left empty in a worklist's corrections."""
    return [
        (name, flag.removesuffix(_ABSENT))
        for name, row in read_cases_csv(folder / _TABLE).items()
        for flag in row["flags"].split("; ")
        if flag.endswith(_ABSENT)
    ]
