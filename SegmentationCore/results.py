"""What the verbs return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from SegmentationCore.events import GazeTally
from SegmentationCore.geometry.image import Array, Image, SizeUnit
from SegmentationCore.images.structures import renumber
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.models.description import ModelDescription


@dataclass(frozen=True)
class TrainingResult:
    """The files that `pretrain` or `adapt` wrote. `validation` needs validation cases."""

    model: Path
    report: Path
    description: ModelDescription
    validation: Evaluation | None = None


@dataclass(frozen=True)
class CaseResult:
    """One segmented scan. The images are kept only where `segment` had no folder to write to.

    Attributes:
        qualities: By structure. `quality` is their mean.
        series: For a DICOM study, which of its series was used.
        sizes: By structure, in `unit`. For a cine, the mean over its frames.
        areas: For a cine, each structure's size in each frame.
    """

    name: str
    status: Literal["ok", "failed", "skipped"]
    quality: float | None = None
    qualities: dict[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    error: str = ""
    series: str = ""
    sizes: dict[str, float] = field(default_factory=dict)
    unit: SizeUnit = "mL"
    areas: dict[str, list[float]] = field(default_factory=dict)
    frame_ms: float | None = None
    path: Path | None = None
    labels: Image | None = None
    translated: Image | None = None


def measured(name: str, scan: Image, classes: Array, names: dict[int, str]) -> CaseResult:
    """The labels and sizes of class indices on a scan's grid. Class `n` is the `n`th of `names`."""
    by_slice = scan.voxel_size * np.stack(
        [np.bincount(plane[plane != 0], minlength=len(names) + 1)[1:] for plane in classes]
    )
    sizes = by_slice.sum(axis=0) if scan.kind == "volume" else by_slice.mean(axis=0)
    is_loop = scan.kind == "cine" and len(classes) > 1
    values = renumber(classes, dict(enumerate(names, start=1)))
    return CaseResult(
        name,
        "ok",
        sizes=dict(zip(names.values(), sizes.tolist(), strict=True)),
        unit=scan.size_unit,
        areas=dict(zip(names.values(), by_slice.T.tolist(), strict=True)) if is_loop else {},
        frame_ms=scan.frame_ms,
        labels=scan.with_voxels(values, names=names).as_stored(),
    )


@dataclass(frozen=True)
class SegmentationResult:
    cases: dict[str, CaseResult]
    report: Path | None

    @property
    def failed(self) -> list[CaseResult]:
        return [case for case in self.cases.values() if case.status == "failed"]


@dataclass(frozen=True)
class GazeResult:
    """`heatmaps` has the file of each case that had gaze."""

    tally: GazeTally
    heatmaps: dict[str, Path]
    report: Path


@dataclass(frozen=True)
class DemoResult:
    """Scores on the phantoms that were held out, and the adaptation's report."""

    title: str
    before: Evaluation
    after: Evaluation
    report: Path


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One metric of one variant in a study, over patients. What is undefined is None.

    Attributes:
        structure: None for the mean over structures.
        undefined: How many of the seeds' and patients' structures have no value.
        seed_sd: Of the mean, from seed to seed.
        difference, p_value: From the reference variant, by a Wilcoxon signed-rank test.
        p_holm: That, adjusted for the number of variants.
    """

    variant: str
    structure: str | None
    metric: str
    mean: float | None
    sd: float | None
    ci_low: float | None
    ci_high: float | None
    patients: int
    undefined: int
    seed_sd: float | None
    difference: float | None
    p_value: float | None
    p_holm: float | None


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    """`minutes` has, for each variant, the mean time of its last training."""

    name: str
    folder: Path
    reference: str
    figures: list[Figure]
    unit: Literal["mm", "px"]
    minutes: dict[str, float | None]
    notes: list[str]

    @staticmethod
    def files(folder: Path, name: str) -> list[Path]:
        endings = (".csv", "-cases.csv", ".md", ".json", ".html")
        return [folder / f"{name}{ending}" for ending in endings]

    @property
    def report(self) -> Path:
        return self.files(self.folder, self.name)[-1]
