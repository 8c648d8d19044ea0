"""The folder that `segment` writes to, and what of it is still up to date. Needs no torch."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from SegmentationCore import tables
from SegmentationCore.errors import InputError
from SegmentationCore.images.source import Source
from SegmentationCore.images.writing import SUFFIXES, format_for, image_bytes, labels_bytes
from SegmentationCore.models.description import ModelDescription
from SegmentationCore.outputs import hidden_path, is_own_result, locked, write_result, write_whole
from SegmentationCore.reports.cases_csv import areas_csv_bytes, write_cases_csv
from SegmentationCore.reports.page import CaseFigure, report_bytes
from SegmentationCore.reports.summary import segmentation_summary
from SegmentationCore.results import CaseResult

_MOST_FIGURES = 100


class _Record(msgspec.Struct):
    """`case` has the fields of a `CaseResult` that are plain data."""

    made_by: str
    case: dict[str, object]
    figure: CaseFigure


@dataclass(frozen=True)
class ResultFolder:
    """`made_by` stands for the model and everything else that all cases' results depend on."""

    root: Path
    format: str
    translated: bool
    made_by: str = ""

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def labels(self, source: Source) -> Path:
        return self.root / f"{source.name}{SUFFIXES[format_for(source, self.format)]}"

    def plan(self, sources: Sequence[Source], *, echo: bool) -> dict[Path, str]:
        """Every file that may be written, and what it is made from."""
        files = {
            path: source.identity
            for source in sources
            for path in self._files(source, with_areas=echo and not source.is_picture)
        }
        return files | dict.fromkeys([self._table, self.report, self._summary], "")

    def up_to_date(self, source: Source) -> CaseResult | None:
        """The result of an earlier run, if another would change nothing."""
        record = self._record(source)
        try:
            if record is None or record.made_by != self._made_by(source):
                return None
        except InputError:
            return None
        case = CaseResult(**record.case)  # type: ignore[arg-type]
        files = self._files(source, with_areas=bool(case.areas))
        with locked(self.root):
            if not all(is_own_result(path, source.identity) for path in files):
                return None
        return replace(case, flags=tuple(case.flags), path=self.labels(source))

    def write_case(self, source: Source, case: CaseResult, figure: CaseFigure) -> CaseResult:
        """Write the case's images, and let go of them so that a batch's memory stays flat."""
        assert case.labels
        contents = [labels_bytes(case.labels, source, self.format)]
        contents += [image_bytes(case.translated)] if case.translated else []
        contents += [areas_csv_bytes(case)] if case.areas else []
        case = replace(case, labels=None, translated=None)
        record = _Record(self._made_by(source), vars(case), figure)
        with locked(self.root):
            # Gone first, or a kill could leave it vouching for another model's files.
            self._record_path(source).unlink(missing_ok=True)
            files = self._files(source, with_areas=bool(case.areas))
            for path, content in zip(files, contents, strict=True):
                write_result(path, content, source.identity)
            write_whole(self._record_path(source), json.dumps(msgspec.to_builtins(record)).encode())
        return replace(case, path=self.labels(source))

    def note_failures(self, cases: Sequence[CaseResult]) -> None:
        """So that no row of an earlier run says that they are done."""
        if self._table.exists():
            write_cases_csv(self._table, cases)

    def write_summary(
        self, description: ModelDescription, sources: Sequence[Source], cases: Sequence[CaseResult]
    ) -> None:
        write_cases_csv(self._table, cases)
        done = [(s, case) for s, case in zip(sources, cases, strict=True) if case.status == "ok"]
        done.sort(key=lambda pair: pair[1].quality or 0)
        records = (self._record(source) for source, _ in done[:_MOST_FIGURES])
        notes = [f"The pictures are of the {_MOST_FIGURES} most doubtful cases."]
        page = report_bytes(
            "Segmentation",
            description,
            notes=notes * (len(done) > _MOST_FIGURES),
            tables=[tables.segmented_sizes(cases)],
            figures=[record.figure for record in records if record],
        )
        write_result(self.report, page)
        write_result(self._summary, segmentation_summary(description, cases))

    @property
    def _table(self) -> Path:
        return self.root / "cases.csv"

    @property
    def _summary(self) -> Path:
        return self.root / "summary.json"

    def _files(self, source: Source, *, with_areas: bool) -> list[Path]:
        translation = self.root / "translated" / f"{source.name}.nii.gz"
        areas = self.root / "areas" / f"{source.name}.csv"
        return [self.labels(source), *[translation] * self.translated, *[areas] * with_areas]

    def _made_by(self, source: Source) -> str:
        return f"{self.made_by} {self.translated} {source.series} {source.fingerprint}"

    def _record_path(self, source: Source) -> Path:
        return hidden_path(self.labels(source), ".json")

    def _record(self, source: Source) -> _Record | None:
        try:
            return msgspec.convert(json.loads(self._record_path(source).read_bytes()), _Record)
        except (OSError, ValueError, msgspec.ValidationError):
            return None
