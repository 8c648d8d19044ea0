"""A study's scans and labels: found, chosen, paired and divided into folds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.geometry.image import Image
from SegmentationCore.images.cases import inspect_labels
from SegmentationCore.images.pairing import pair
from SegmentationCore.images.source import Role, Source, digest_of
from SegmentationCore.images.sources import find_sources
from SegmentationCore.images.structures import LabelContents, match_values, renumber
from SegmentationCore.settings import Modality
from SegmentationCore.studies.plan import Paths


@dataclass(frozen=True)
class Cases:
    """Both by the scan's name. `labels` is empty for a target."""

    scans: dict[str, Source]
    labels: dict[str, Source]

    @property
    def fingerprints(self) -> list[tuple[str, str]]:
        return [(s.name, s.fingerprint) for s in (*self.scans.values(), *self.labels.values())]

    def only(self, names: Sequence[str]) -> "Cases":
        return Cases({n: self.scans[n] for n in names}, {n: self.labels[n] for n in names})


class Archive:
    """The files under one folder, each read for its digest and its labels at most once."""

    def __init__(self, root: Path, ignore: Sequence[int]) -> None:
        self._root, self._ignore = root, ignore
        self._cases: dict[str, Cases] = {}
        self._contents: dict[str, LabelContents] = {}

    def path(self, text: str) -> Path:
        return self._root / Path(text).expanduser()

    def cases(self, images: Paths, labels: Paths, modality: Modality, pattern: str) -> Cases:
        if (key := repr((images, labels, modality, pattern))) not in self._cases:
            self._cases[key] = self._chosen(images, labels, modality, pattern)
        return self._cases[key]

    def _chosen(self, images: Paths, labels: Paths, modality: Modality, pattern: str) -> Cases:
        scans = self._find(images, "scans", modality)
        chosen = {scan.name: scan for scan in scans if re.search(pattern, scan.name)}
        if not chosen:
            raise InputError(
                f"{scans[0].origin} and the others do not match '{pattern}': check it."
            )
        if not labels:
            return Cases(chosen, {})
        problems = Problems()
        paired = pair(scans, self._find(labels, "labels", modality), problems, noun="scan")
        for name in chosen.keys() - paired.keys():
            problems.add(f"{chosen[name].origin} has no labels: add them, or narrow `cases`.")
        problems.refuse_if_any()
        return Cases(chosen, {name: self._without_ignored(paired[name], name) for name in chosen})

    def contents(self, labels: Source, modality: Modality) -> LabelContents:
        if labels.identity not in self._contents:
            self._contents[labels.identity] = inspect_labels(labels, echo=modality == "echo")[1]
        return self._contents[labels.identity]

    def values(
        self, labels: Source, modality: Modality, structures: Mapping[int, str]
    ) -> dict[int, int]:
        """For each value in the file, the value of its structure."""
        matches = match_values(self.contents(labels, modality), structures)
        if strange := [str(value) for value, match in matches.items() if match is None]:
            known = ", ".join(f"{value}={name}" for value, name in structures.items())
            raise InputError(
                f"{labels.origin} has labels ({', '.join(strange)}) that the model ({known}) does "
                "not: list them under `ignore`, or renumber them."
            )
        return {value: match for value, match in matches.items() if match}

    def numbered_as(self, cases: Cases, modality: Modality, structures: Mapping[int, str]) -> Cases:
        def load(labels: Source, values: Mapping[int, int]) -> Image:
            image = labels.load()
            return image.with_voxels(renumber(image.voxels.round(), values))

        labels = {
            name: replace(each, load=partial(load, each, self.values(each, modality, structures)))
            for name, each in cases.labels.items()
        }
        return Cases(cases.scans, labels)

    def digest(self, path: Path | None) -> str:
        """Of the bytes alone, so that moving the data repeats no training."""
        if path is None:
            return ""
        files = sorted(filter(Path.is_file, path.rglob("[!.]*"))) if path.is_dir() else [path]
        return digest_of(files) + "".join(file.name for file in files if file != path)

    def _find(self, paths: Paths, role: Role, modality: Modality) -> list[Source]:
        texts = [paths] if isinstance(paths, str) else paths
        return find_sources(list(map(self.path, texts)), role=role, modality=modality)

    def _without_ignored(self, labels: Source, name: str) -> Source:
        def load() -> Image:
            image = labels.load()
            voxels = image.voxels
            for value in self._ignore:
                voxels = voxels * (voxels.round() != value)
            names = {v: n for v, n in (image.names or {}).items() if v not in self._ignore}
            return image.with_voxels(voxels, names=names or None)

        return replace(labels, name=name, load=load)


def patient_of(case: str, pattern: str) -> str:
    match = re.search(pattern or ".*", case, re.DOTALL)
    if match is None:
        raise InputError(f"The case '{case}' does not match test.patient '{pattern}': correct it.")
    return match[1 if match.lastindex else 0]


def two_folds(patients: Mapping[str, str], first_fold: str) -> tuple[list[str], list[str]]:
    """`patients` has each case's. They alternate, unless a pattern picks the first fold."""
    first = set(sorted(set(patients.values()))[::2])
    if first_fold:
        first = {patient for case, patient in patients.items() if re.search(first_fold, case)}
    one, other = (
        [case for case, patient in patients.items() if (patient in first) == is_first]
        for is_first in (True, False)
    )
    if not (one and other):
        raise InputError("One fold of the test set is empty: check test.patient and first_fold.")
    return one, other
