"""`segment`: a model and scans to label maps."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from SegmentationCore.errors import InputError, Problems, Skipped, as_refusal
from SegmentationCore.events import Listener, Notice, ignore, track
from SegmentationCore.images.reading import check_modality, read_template
from SegmentationCore.images.source import Source
from SegmentationCore.images.sources import Images, Single, find_sources
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import model_path
from SegmentationCore.outputs import PathLike, check_outputs
from SegmentationCore.results import CaseResult, SegmentationResult
from SegmentationCore.runs.result_folder import ResultFolder
from SegmentationCore.settings import Modality, check_device
from SegmentationCore.version import __version__

if TYPE_CHECKING:
    from SegmentationCore.runs.segmentation import SegmentationRun


def segment(
    *,
    model: PathLike,
    images: Images,
    out: PathLike | None = None,
    modality: str | None = None,
    translated: bool = False,
    format: str = "auto",
    series: str | None = None,
    template: Single | None = None,
    device: str = "auto",
    overwrite: bool = False,
    listener: Listener = ignore,
) -> SegmentationResult:
    """Segment scans, each on its own grid.

    Without `out`, nothing is written and the results hold the images. A scan that is refused
    does not stop the others; `InputError` is raised only if none could be segmented.
    Results in `out` that are up to date are kept.
    """
    model, problems = model_path(model), Problems()
    folder = None if out is None else ResultFolder(Path(out).expanduser(), format, translated)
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
        sources = find_sources(images, modality=scan_modality, series=series)
        if folder:
            inputs = [model, *(source.path for source in sources)]
            outputs = folder.plan(sources, echo=scan_modality == "echo")
            check_outputs(outputs, inputs=inputs, overwrite=overwrite, problems=problems)
    problems.refuse_if_any()

    @cache
    def run() -> "SegmentationRun":
        from SegmentationCore.runs.segmentation import SegmentationRun

        return SegmentationRun(model, scan_modality, registered_to, device, listener)

    if folder:
        parts = [__version__, hashlib.sha256(model.read_bytes()).hexdigest(), scan_modality]
        parts += [registered_to.fingerprint()] if registered_to else []
        folder = replace(folder, made_by=" ".join(parts))
    cases, kept = [], 0
    for source in track(sources, "Segmenting", listener):
        earlier = folder.up_to_date(source) if folder else None
        kept += earlier is not None
        cases.append(earlier or _segment_case(run(), source, folder, translated))
    if all(case.error for case in cases):
        if folder:
            folder.note_failures(cases)
        raise InputError(*(case.error for case in cases))
    if kept:
        listener(Notice(f"{kept} of {len(cases)} results were up to date, and are kept."))
    if folder:
        folder.write_summary(description, sources, cases)
    return SegmentationResult(
        {case.name: case for case in cases}, folder.report if folder else None
    )


def _segment_case(
    run: "SegmentationRun", source: Source, folder: ResultFolder | None, translated: bool
) -> CaseResult:
    try:
        with as_refusal(source.origin):
            case, draw = run.segment(source, translated=translated)
            case = replace(case, series=source.series)
            return folder.write_case(source, case, draw()) if folder else case
    except InputError as error:
        text = str(error)
        if folder and folder.labels(source).exists():
            text += f" {folder.labels(source)} is from an earlier run."
        status: Literal["skipped", "failed"] = "skipped" if isinstance(error, Skipped) else "failed"
        return CaseResult(source.name, status, error=text, series=source.series)
