"""`adapt`: a model and unlabelled scans to an adapted model."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, Notice, ignore
from SegmentationCore.images.cases import assign_classes, case_table, inspect_cases
from SegmentationCore.images.reading import check_modality
from SegmentationCore.images.sources import Images
from SegmentationCore.models.header import read_description
from SegmentationCore.outputs import PathLike
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.settings import AdaptSettings


def adapt(
    *,
    model: PathLike,
    images: Images,
    modality: str,
    out: PathLike,
    labels: Images | None = None,
    absent: str | Iterable[str] = (),
    preset: str | None = None,
    minutes: float | None = None,
    seed: int = 0,
    device: str = "auto",
    settings: Mapping[str, object] | None = None,
    overwrite: bool = False,
    listener: Listener = ignore,
) -> TrainingResult:
    """Adapt a model to your own scans. They need no labels."""
    request = TrainingRequest(
        modality=check_modality(modality),
        out=Path(out).expanduser(),
        preset=preset,
        minutes=minutes,
        seed=seed,
        device=device,
        overrides=settings or {},
        overwrite=overwrite,
        listener=listener,
    )
    model, problems = Path(model).expanduser(), Problems()
    request.check(AdaptSettings, problems)
    cases = inspect_cases(
        images, labels, request.modality, all_labelled=False, problems=problems, listener=listener
    )
    request.check_outputs(cases, problems, model)
    with problems.gather():
        structures = read_description(model).names
        assign_classes(cases, structures, absent, problems)
    problems.refuse_if_any()

    labelled = [case for case in cases if case.labels]
    request.tell(Notice(f"Adapting on {len(cases)} scans, {len(labelled)} of them with labels."))
    if labelled:
        request.tell(case_table(labelled, structures))

    from SegmentationCore.runs.adaptation import run_adaptation

    return run_adaptation(request, model, cases)
