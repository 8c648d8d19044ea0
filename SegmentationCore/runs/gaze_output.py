"""Writing heatmaps and their overlay sheet. Needs no torch."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from SegmentationCore import tables
from SegmentationCore.errors import Problems
from SegmentationCore.events import GazeTally, Listener, track
from SegmentationCore.geometry.image import Array, without_geometry
from SegmentationCore.images.cases import Case
from SegmentationCore.images.pictures import png_bytes
from SegmentationCore.images.reading import read_scan
from SegmentationCore.outputs import check_outputs, is_own_result, write_result
from SegmentationCore.reports.page import CaseFigure, report_bytes
from SegmentationCore.reports.pictures import picture
from SegmentationCore.reports.summary import gaze_summary
from SegmentationCore.results import GazeResult
from SegmentationCore.tracking.heatmaps import resized

_SHEET_WIDTH = 160


def write_heatmaps(
    cases: Sequence[Case],
    tally: GazeTally,
    folder: Path,
    inputs: Sequence[Path | None],
    *,
    overwrite: bool,
    listener: Listener,
) -> GazeResult:
    def path(case: Case) -> Path:
        return folder / f"{case.scan.name}{'.png' if case.shape[0] == 1 else '.npy'}"

    def made_from(case: Case) -> str:
        return f"{recordings} on {case.scan.identity}"

    recordings = str(sorted(str(path.resolve()) for path in inputs if path))

    gazed, problems = [case for case in cases if case.gaze], Problems()
    sheet, summary = folder / "overlay.html", folder / "summary.json"
    check_outputs(
        {path(case): made_from(case) for case in gazed} | {sheet: recordings, summary: recordings},
        inputs=[*inputs, *(case.scan.path for case in cases)],
        overwrite=overwrite,
        problems=problems,
    )
    problems.refuse_if_any()
    figures = []
    for case in track(cases, "Writing", listener):
        if case.gaze:
            maps = case.gaze()
            write_result(path(case), _heatmap_bytes(maps, case), made_from(case))
            figures.append(_overlay(maps, case))
        elif is_own_result(path(case), made_from(case)):
            # Left by a run with other options, it would be trained on without being on the sheet.
            path(case).unlink()
    notes = []
    if len(gazed) < len(cases):
        notes = [f"Without gaze: {', '.join(c.scan.name for c in cases if not c.gaze)}."]
    write_result(
        sheet,
        report_bytes("Gaze", None, notes=notes, tables=[tables.gaze_use(tally)], figures=figures),
        recordings,
    )
    write_result(summary, gaze_summary(tally), recordings)
    return GazeResult(tally, {case.scan.name: path(case) for case in gazed}, sheet)


def _heatmap_bytes(maps: Array, case: Case) -> bytes:
    if len(maps) == 1:
        maps = resized(maps[0], case.shape[1:])[None]
    levels = np.rint(255 * maps / maps.max(axis=(1, 2), keepdims=True).clip(min=1e-30))
    if len(maps) == 1:
        return png_bytes(without_geometry(levels[0].astype(np.uint8)))
    encoded = io.BytesIO()
    np.save(encoded, levels.astype(np.uint8))
    return encoded.getvalue()


def _overlay(maps: Array, case: Case) -> CaseFigure:
    frame = int(maps.sum(axis=(1, 2)).argmax())
    size = (max(1, round(_SHEET_WIDTH * case.shape[1] / case.shape[2])), _SHEET_WIDTH)
    grey = resized(np.nan_to_num(read_scan(case.scan, "echo").voxels[frame]), size)
    grey = (grey - grey.min()) / max(np.ptp(grey), 1e-30)
    caption = case.scan.name + (f", frame {frame}" if len(maps) > 1 else "")
    shown = picture(grey[None], heat=resized(maps[frame], size)[None])
    return CaseFigure(case.scan.name, None, (), {caption: shown})
