"""One case for each DICOM study, and which of its series that is."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom

from SegmentationCore.errors import InputError, Skipped
from SegmentationCore.images.dicom import SLICE_TAGS, is_scan, read_series, read_slice_header
from SegmentationCore.images.naming import folder_name
from SegmentationCore.images.source import Source
from SegmentationCore.settings import Modality

_STUDY = ["PatientID", "PatientName", "StudyInstanceUID"]
_TAGS = [*SLICE_TAGS, *_STUDY, "SeriesNumber", "SeriesDescription"]
_AXIAL_COSINE = 0.7
# Reconstructions of one acquisition end a few slices apart.
_SAME_COVERAGE = 0.95


@dataclass
class _Series:
    """Of the headers it keeps just the first, because an archive may have millions."""

    header: pydicom.Dataset
    files: list[Path] = field(default_factory=list)
    instances: list[str] = field(default_factory=list)
    heights: list[float] = field(default_factory=list)

    @property
    def label(self) -> str:
        parts = (self.header.get(tag) for tag in ("SeriesNumber", "SeriesDescription"))
        text = " ".join(str(part) for part in parts if part not in (None, ""))
        return text or str(self.header.get("SeriesInstanceUID") or "unnamed")

    @property
    def coverage(self) -> float:
        return max(self.heights) - min(self.heights)

    def matches(self, wanted: str) -> bool:
        if wanted.replace(".", "").isdecimal():
            return wanted in (
                str(self.header.get(t)) for t in ("SeriesNumber", "SeriesInstanceUID")
            )
        return wanted.casefold() in str(self.header.get("SeriesDescription", "")).casefold()


@dataclass
class _Study:
    files: list[Path] = field(default_factory=list)
    series: dict[str, _Series] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        files = [file for each in self.series.values() for file in each.files] or self.files
        return Path(os.path.commonpath([file.parent for file in files]))


def one_case_for_each_study(
    files: Sequence[Path], root: Path, modality: Modality | None, wanted: str | None
) -> list[Source]:
    studies, damaged = _survey(files)
    found: list[tuple[str, Source]] = []
    for key, whole in studies.items():
        if whole.series:
            found += [
                (key, _case(each, root, modality, wanted, damaged)) for each in _copies(whole, root)
            ]
    counts = Counter(source.name.casefold() for _, source in found)
    sources = [
        replace(source, name=f"{source.name}_{hashlib.sha256(key.encode()).hexdigest()[:8]}")
        if counts[source.name.casefold()] > 1
        else source
        for key, source in found
    ]
    return sorted(sources + _unusable(studies, damaged, sources, root), key=lambda s: s.name)


def _unusable(
    studies: dict[str, _Study], damaged: dict[Path, InputError], cases: list[Source], root: Path
) -> list[Source]:
    """What holds no usable series is listed too, unless it only lies beside one."""
    names, listed = {case.name.casefold() for case in cases}, []
    used = {
        f.parent for study in studies.values() for each in study.series.values() for f in each.files
    }
    unusable = {
        study.folder: Skipped(f"{study.folder} holds no CT or MR slices: give a whole series.")
        for study in studies.values()
        if not study.series
    } | damaged
    for folder, error in unusable.items():
        is_among = any(folder.is_relative_to(case.path or root) for case in cases)
        is_beside = folder in used or (is_among and isinstance(error, Skipped))
        if not is_beside and folder_name(folder, root).casefold() not in names:
            listed.append(Source.refused(folder_name(folder, root), folder, error))
    return listed


def _survey(files: Sequence[Path]) -> tuple[dict[str, _Study], dict[Path, InputError]]:
    """The studies, and the folders that hold a damaged file."""
    studies, damaged = defaultdict[str, _Study](_Study), dict[Path, InputError]()
    for file in files:
        try:
            header = read_slice_header(file, _TAGS)
        except InputError as error:
            damaged.setdefault(file.parent, error)
            continue
        identity = [str(header.get(tag, "")) for tag in _STUDY]
        study = studies[repr(identity if identity[-1] else [*identity, str(file.parent)])]
        study.files.append(file)
        if is_scan(header):
            # Anonymisers may blank the identifier.
            own = header.get("SeriesInstanceUID") or header.get("SeriesNumber")
            series = study.series.setdefault(str(own), _Series(header))
            series.files.append(file)
            series.instances.append(str(header.get("SOPInstanceUID") or file))
            series.heights.append(_height(header))
    return studies, damaged


def _copies(study: _Study, root: Path) -> Iterator[_Study]:
    """The study itself or, where the root's folders each hold the same slices, one for each."""
    parts, homes = defaultdict[str, _Study](_Study), defaultdict(set)
    for uid, series in study.series.items():
        for file, instance, height in zip(
            series.files, series.instances, series.heights, strict=True
        ):
            homes[instance].add(top := "".join(file.relative_to(root).parts[:-1][:1]))
            part = parts[top].series.setdefault(uid, _Series(series.header))
            part.files.append(file)
            part.heights.append(height)
    yield from parts.values() if any(len(tops) > 1 for tops in homes.values()) else [study]


def _case(
    study: _Study,
    root: Path,
    modality: Modality | None,
    wanted: str | None,
    damaged: dict[Path, InputError],
) -> Source:
    folder, all_series = study.folder, list(study.series.values())
    name = folder_name(folder, root)
    candidates = [each for each in all_series if not wanted or each.matches(wanted)]
    if not candidates:
        labels = "; ".join(each.label for each in all_series)
        missing = InputError(f"{folder} has no series '{wanted}': set --series to one of {labels}.")
        return Source.refused(name, folder, missing)
    chosen = _best(candidates, modality)
    origin = str(folder) if len(all_series) == 1 else f"{folder} (series {chosen.label})"
    errors = [damaged[file.parent] for file in chosen.files if file.parent in damaged]
    if errors:
        return Source.refused(name, folder, errors[0])
    load = partial(read_series, chosen.files, origin)
    among = f" (of {len(all_series)} series)" if len(all_series) > 1 else ""
    return Source(name, origin, folder, load, tuple(chosen.files), chosen.label + among)


def _best(candidates: list[_Series], modality: Modality | None) -> _Series:
    def kind(series: _Series) -> tuple[bool, ...]:
        header = series.header
        return (
            str(header.get("Modality")).lower() == modality,
            len(series.files) > 1,
            abs(_normal(header)[2]) > _AXIAL_COSINE,
            "DERIVED" not in (header.get("ImageType") or ()),
        )

    def order(series: _Series) -> tuple[object, ...]:
        number = str(series.header.get("SeriesNumber") or "")
        uid = str(series.header.get("SeriesInstanceUID"))
        return -len(set(series.heights)), len(series.files), len(number), number, uid

    best_kind = max(map(kind, candidates))
    candidates = [each for each in candidates if kind(each) == best_kind]
    longest = max(each.coverage for each in candidates)
    return min(
        (each for each in candidates if each.coverage >= _SAME_COVERAGE * longest), key=order
    )


def _normal(header: pydicom.Dataset) -> list[float]:
    try:
        return list(np.cross(*np.array(header.ImageOrientationPatient, float).reshape(2, 3)))
    except (AttributeError, TypeError, ValueError):
        return [0.0, 0.0, 0.0]


def _height(header: pydicom.Dataset) -> float:
    """0 if it is malformed, which reading the series then refuses."""
    try:
        height = np.dot(np.array(header.ImagePositionPatient, float), _normal(header))
        return round(float(np.nan_to_num(height)), 2)
    except (AttributeError, TypeError, ValueError):
        return 0.0
