"""`segment`: a model and scans to label maps."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from SegmentationCore.errors import InputError, Problems
from SegmentationCore.events import Listener, Notice, ignore
from SegmentationCore.images.reading import check_modality, read_template
from SegmentationCore.images.source import digest_of
from SegmentationCore.images.sources import Images, Single, find_sources
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import model_path
from SegmentationCore.outputs import PathLike, check_outputs
from SegmentationCore.results import SegmentationResult
from SegmentationCore.runs.batch import segment_cases
from SegmentationCore.runs.result_folder import ResultFolder
from SegmentationCore.settings import Modality, check_device
from SegmentationCore.team import TEAM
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

    def start() -> "SegmentationRun":
        from SegmentationCore.runs.segmentation import SegmentationRun

        return SegmentationRun(model, scan_modality, registered_to, device, listener)

    if folder:
        parts = [__version__, digest_of([model]), scan_modality]
        parts += [registered_to.fingerprint()] if registered_to else []
        folder = replace(folder, made_by=" ".join(parts))
        TEAM.check_same([folder.made_by, [source.name for source in sources]])
    own = segment_cases(TEAM.share(sources), start, folder, translated, listener)
    outcomes = {case.name: (case, kept) for part in TEAM.gather(own) for case, kept in part}
    TEAM.disband()
    cases = [outcomes[source.name][0] for source in sources]
    kept = sum(is_kept for _, is_kept in outcomes.values())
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
