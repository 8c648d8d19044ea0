"""`pretrain`: labelled scans to a source model."""

from collections.abc import Mapping
from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, ignore
from SegmentationCore.images.cases import Case, assign_classes, case_table, inspect_cases
from SegmentationCore.images.reading import check_modality, read_template
from SegmentationCore.images.sources import Images, Single
from SegmentationCore.images.structures import Absent, Names, gather_structures
from SegmentationCore.outputs import PathLike
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.request import TrainingRequest


def pretrain(
    *,
    images: Images,
    labels: Images,
    modality: str,
    out: PathLike,
    names: Names | None = None,
    absent: Absent = (),
    val_images: Images | None = None,
    val_labels: Images | None = None,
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
    """Train a source model on labelled scans."""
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
    request.check("pretrain", problems)

    def inspect(scans: Images, label_files: Images) -> list[Case]:
        return inspect_cases(
            scans,
            label_files,
            request.modality,
            all_labelled=True,
            problems=problems,
            listener=listener,
            series=series,
        )

    cases, validation_cases = inspect(images, labels), []
    if (val_images is None) != (val_labels is None):
        problems.add("--val-images and --val-labels go together: give both or neither.")
    elif val_images is not None:
        validation_cases = inspect(val_images, val_labels)
    request.check_outputs(cases + validation_cases, problems)

    structures: dict[int, str] = {}
    if contents := [case.contents for case in cases if case.contents]:
        with problems.gather():
            structures = gather_structures(contents, names)
            assign_classes(cases + validation_cases, structures, absent, problems)
            _check_all_shown(cases, structures, problems)
    request.conclude_checks(cases + validation_cases, problems)
    request.tell(case_table(cases, structures, request.modality))

    from SegmentationCore.runs.pretraining import run_pretraining

    with request.claim_output():
        return run_pretraining(request, cases, validation_cases, structures)


def _check_all_shown(cases: list[Case], structures: Mapping[int, str], problems: Problems) -> None:
    shown = {index for case in cases for index in case.classes.values()}
    for index, (value, name) in enumerate(structures.items(), start=1):
        if index not in shown:
            problems.add(
                f"No training case labels {name} (value {value}): leave it out of --names."
            )
