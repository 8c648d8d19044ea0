"""`adapt`: a model and unlabelled scans to an adapted model."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, Notice, ignore
from SegmentationCore.images.cases import assign_classes, case_table, inspect_cases
from SegmentationCore.images.reading import check_modality, read_template
from SegmentationCore.images.sources import Images, Single
from SegmentationCore.images.structures import Absent, looked_at_value
from SegmentationCore.models.header import read_description
from SegmentationCore.models.starters import model_path
from SegmentationCore.outputs import PathLike
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.request import TrainingRequest


def adapt(
    *,
    model: PathLike,
    images: Images,
    modality: str,
    out: PathLike,
    labels: Images | None = None,
    gaze: PathLike | Sequence[PathLike] | None = None,
    looked_at: str | int | None = None,
    absent: Absent = (),
    series: str | None = None,
    template: Single | None = None,
    preset: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    overwrite: bool = False,
    listener: Listener = ignore,
) -> TrainingResult:
    """Adapt a model to your own scans. They need no labels."""
    scan_modality, problems = check_modality(modality), Problems()
    request = TrainingRequest(
        modality=scan_modality,
        template=read_template(template, scan_modality, problems),
        out=Path(out).expanduser(),
        preset=preset,
        minutes=minutes,
        seed=seed,
        device=device,
        overrides=settings or {},
        overwrite=overwrite,
        listener=listener,
    )
    model, is_echo = model_path(model), request.modality == "echo"
    request.check("adapt", problems)
    cases = inspect_cases(
        images,
        labels,
        request.modality,
        all_labelled=False,
        problems=problems,
        listener=listener,
        series=series,
    )
    request.check_outputs(cases, problems, model)
    looked_at_class, tally = None, None
    with problems.gather():
        description = read_description(model)
        description.check_serves(request.modality, model)
        structures = description.names
        assign_classes(cases, structures, absent, problems)
        if gaze is not None and is_echo:
            looked_at_class = list(structures).index(looked_at_value(looked_at, structures)) + 1
    if gaze is None and looked_at is not None:
        problems.add("--looked-at describes gaze: pass --gaze too, or neither.")
    elif gaze is not None and not is_echo:
        problems.add("--gaze is for echo: leave it out for MRI and CT.")
    elif gaze is not None and (readable := [case for case in cases if case.shape]):
        from SegmentationCore.tracking.attaching import attach_gaze, find_gaze
        from SegmentationCore.tracking.options import GazeOptions

        with problems.gather():
            tally = attach_gaze(readable, find_gaze(gaze), GazeOptions())
    request.conclude_checks(cases, problems)

    labelled = [case for case in cases if case.labels]
    request.tell(Notice(f"Adapting on {len(cases)} scans, {len(labelled)} of them with labels."))
    if labelled:
        request.tell(case_table(labelled, structures, request.modality))
    if any(c.contents and c.contents.is_mask and not c.contents.names for c in cases) and is_echo:
        request.tell(Notice("Masks of 0 and 255 are taken for the wall."))
    if tally:
        request.tell(tally)

    with request.claim_output():
        if is_echo:
            from SegmentationCore.runs.echo_adaptation import run_echo_adaptation

            return run_echo_adaptation(request, model, cases, looked_at_class)
        from SegmentationCore.runs.adaptation import run_adaptation

        return run_adaptation(request, model, cases)
