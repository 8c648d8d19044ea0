"""`segment`: a model and scans to label maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from SegmentationCore import tables
from SegmentationCore.errors import InputError, Problems, Skipped
from SegmentationCore.events import Listener, ignore, track
from SegmentationCore.images.reading import check_modality, read_template
from SegmentationCore.images.sources import Images, Single, Source, find_sources
from SegmentationCore.images.writing import SUFFIXES, format_for, image_bytes
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import model_path
from SegmentationCore.outputs import PathLike, check_outputs, write_result
from SegmentationCore.reports.cases_csv import areas_csv_bytes, write_cases_csv
from SegmentationCore.results import CaseResult, SegmentationResult
from SegmentationCore.settings import Modality, check_device

if TYPE_CHECKING:
    from SegmentationCore.reports.page import CaseFigure


def segment(
    *,
    model: PathLike,
    images: Images,
    out: PathLike | None = None,
    modality: str | None = None,
    translated: bool = False,
    format: str = "auto",
    template: Single | None = None,
    device: str = "auto",
    overwrite: bool = False,
    listener: Listener = ignore,
) -> SegmentationResult:
    """Segment scans, each on its own grid.

    Without `out`, nothing is written and the results hold the images. A scan that is refused
    does not stop the others; `InputError` is raised only if none could be segmented.
    """
    model, problems = model_path(model), Problems()
    folder = None if out is None else _Folder(Path(out).expanduser(), format, translated)
    # Echo takes the most formats, so a bad model brings no complaints about good scans.
    scan_modality: Modality = "echo"
    with problems.gather():
        description = read_description(model)
        scan_modality = check_modality(modality or description.modality)
        description.check_serves(scan_modality, model)
        registered_to = read_template(template, scan_modality, problems)
        if translated and scan_modality == "echo":
            problems.add("--translated is for MRI and CT: leave it out for echo.")
    with problems.gather():
        check_device(device)
    with problems.gather():
        sources = find_sources(images, modality=scan_modality)
        if folder:
            inputs = [model, *(source.path for source in sources)]
            outputs = folder.plan(sources, echo=scan_modality == "echo")
            check_outputs(outputs, inputs=inputs, overwrite=overwrite, problems=problems)
    problems.refuse_if_any()

    from SegmentationCore.runs.segmentation import SegmentationRun

    run = SegmentationRun(model, scan_modality, registered_to, device, listener)
    cases, figures = [], []
    for source in track(sources, "Segmenting", listener):
        try:
            case, draw = run.segment(source, translated=translated)
        except InputError as error:
            text = str(error)
            if folder and folder.labels(source).exists():
                text += f" {folder.labels(source)} is from an earlier run."
            case = CaseResult(
                source.name, "skipped" if isinstance(error, Skipped) else "failed", error=text
            )
        else:
            if folder:
                case = folder.write_case(source, case)
                figures.append(draw())
        cases.append(case)
    if all(case.error for case in cases):
        raise InputError(*(case.error for case in cases))
    if folder:
        folder.write_summary(description, cases, figures)
    return SegmentationResult(
        {case.name: case for case in cases}, folder.report if folder else None
    )


@dataclass(frozen=True)
class _Folder:
    root: Path
    format: str
    translated: bool

    @property
    def table(self) -> Path:
        return self.root / "cases.csv"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def labels(self, source: Source) -> Path:
        return self.root / f"{source.name}{SUFFIXES[format_for(source, self.format)]}"

    def translation(self, source: Source) -> Path:
        return self.root / "translated" / f"{source.name}.nii.gz"

    def areas(self, source: Source) -> Path:
        return self.root / "areas" / f"{source.name}.csv"

    def plan(self, sources: Sequence[Source], echo: bool) -> dict[Path, str]:
        """Every file that may be written, and what it is made from."""
        kinds = [self.labels, self.translation] if self.translated else [self.labels]
        images = {path(source): source.identity for source in sources for path in kinds}
        images |= {self.areas(s): s.identity for s in sources if echo and not s.is_picture}
        return images | {self.table: "", self.report: ""}

    def write_case(self, source: Source, case: CaseResult) -> CaseResult:
        """Write the case's images, and let go of them so that a batch's memory stays flat."""
        if case.labels:
            write_result(
                self.labels(source),
                image_bytes(case.labels, format_for(source, self.format)),
                source.identity,
            )
        if case.translated:
            write_result(self.translation(source), image_bytes(case.translated), source.identity)
        if case.areas:
            write_result(self.areas(source), areas_csv_bytes(case), source.identity)
        return replace(case, path=self.labels(source), labels=None, translated=None)

    def write_summary(
        self,
        description: ModelDescription,
        cases: Sequence[CaseResult],
        figures: Sequence["CaseFigure"],
    ) -> None:
        from SegmentationCore.reports.page import report_bytes

        write_cases_csv(self.table, cases)
        sizes = tables.segmented_sizes(cases)
        page = report_bytes("Segmentation", description, notes=[], tables=[sizes], figures=figures)
        write_result(self.report, page)
