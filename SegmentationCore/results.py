"""What the verbs return."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from SegmentationCore.geometry.image import Image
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
    """One segmented scan. The images are kept only where `segment` had no folder to write to."""

    name: str
    status: Literal["ok", "failed"]
    quality: float | None = None
    flags: tuple[str, ...] = ()
    error: str = ""
    volumes_ml: dict[str, float] = field(default_factory=dict)
    path: Path | None = None
    labels: Image | None = None
    translated: Image | None = None


@dataclass(frozen=True)
class SegmentationResult:
    cases: dict[str, CaseResult]
    report: Path | None

    @property
    def failed(self) -> list[CaseResult]:
        return [case for case in self.cases.values() if case.status == "failed"]


@dataclass(frozen=True)
class DemoResult:
    """Scores on the CT phantoms that were held out, and the adaptation's report."""

    before: Evaluation
    after: Evaluation
    report: Path
