"""From checked, labelled cases to a source model and its report."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from SegmentationCore.errors import InputError
from SegmentationCore.events import Notice, track
from SegmentationCore.geometry.grid_spec import FrameGridSpec, GridSpec
from SegmentationCore.geometry.image import Array, Image
from SegmentationCore.geometry.working_grid import WorkingGrid, working_grid
from SegmentationCore.images.cases import Case
from SegmentationCore.images.reading import read_labels, read_scan
from SegmentationCore.images.structures import renumber
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.metrics.case import score_case
from SegmentationCore.metrics.results import Evaluation, summarise
from SegmentationCore.models.description import ModelDescription, Structure
from SegmentationCore.models.model import Model
from SegmentationCore.recipes.anatomy import AnatomySurvey
from SegmentationCore.recipes.label_shapes import LabelShapes
from SegmentationCore.recipes.pretraining import Pretraining, source_description, source_grid
from SegmentationCore.recipes.teacher import TeacherTraining, teacher_description
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.runs.preview import with_previews
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.training_run import TrainingRun
from SegmentationCore.settings import EchoPretrainSettings, PretrainSettings, SourceSettings
from SegmentationCore.training.budget import seconds_for
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.loop import Recipe, Trainer

Settings = TypeVar("Settings", bound=SourceSettings)


def run_pretraining(
    request: TrainingRequest,
    cases: Sequence[Case],
    validation_cases: Sequence[Case],
    names: Mapping[int, str],
) -> TrainingResult:
    def train(
        run: TrainingRun[Settings],
        grid: GridSpec,
        describe: Callable[[list[Structure]], ModelDescription],
        recipe: Callable[[Model, Settings], Recipe],
        survey: AnatomySurvey,
    ) -> TrainingResult:
        with closing(CaseStore(classes=len(names) + 1)) as store:
            run.load(cases, grid, store)
            with run.seeded():
                model = Model.untrained(describe(_survey(survey, store, grid, cases, names)))
            run.device.place(model.networks)
            segmenter = Segmenter(model, request.modality, run.device)

            reviewed = validation_cases or cases
            shown = [reviewed[number] for number in run.to_show(len(reviewed))]
            passes, sample = len(shown) + len(validation_cases), store.volume(store.cases[0])

            def other_seconds() -> float:
                return passes * seconds_for(lambda: segmenter.predict(sample))

            with run.training(model, recipe, store, other_seconds) as checkpoint:
                trainer = Trainer(
                    recipe(model, run.settings),
                    store,
                    grid=grid,
                    settings=run.settings,
                    seed=request.seed,
                    device=run.device,
                    listener=with_previews(request.tell, model, store, run.device),
                    checkpoint=checkpoint,
                )
                trainer.run_until(run.settings.steps)
            model = run.recorded(model, store, batch_size=trainer.batch_size)
        figures = [_figure(request, segmenter, c) for c in track(shown, "Reporting", request.tell)]
        scores = _validate(request, segmenter, validation_cases, list(names.values()))
        return run.finish("Pre-training", model, figures, scores)

    if request.modality == "echo":
        echo = TrainingRun(request, EchoPretrainSettings)
        return train(
            echo,
            FrameGridSpec(window=echo.settings.window),
            lambda structures: teacher_description(structures, echo.settings),
            TeacherTraining,
            AnatomySurvey({}),
        )
    volumes = TrainingRun(request, PretrainSettings)
    shapes = _measure_labels(request, cases)
    is_fixed = volumes.settings.crop != (0, 0, 0)
    if not (is_fixed or {"pixel_spacing", "slice_spacing"} & set(request.overrides)):
        preset, volumes.settings = volumes.settings, shapes.refined(volumes.settings)
        if volumes.settings != preset:
            spacing = volumes.settings.pixel_spacing
            request.tell(Notice(f"Some structures are thin, so pixels are {spacing:g} mm wide."))
    return train(
        volumes,
        source_grid(volumes.settings),
        lambda structures: source_description(structures, request.modality, volumes.settings),
        Pretraining,
        AnatomySurvey(shapes.thicknesses()),
    )


def _measure_labels(request: TrainingRequest, cases: Sequence[Case]) -> LabelShapes:
    shapes = LabelShapes()
    for case in track(cases, "Measuring", request.tell):
        assert case.labels
        labels = read_labels(case.labels)[0]
        shapes.add(labels.with_voxels(renumber(labels.voxels, case.classes)))
    return shapes


def _survey(
    survey: AnatomySurvey,
    store: CaseStore,
    grid: GridSpec,
    cases: Sequence[Case],
    names: Mapping[int, str],
) -> list[Structure]:
    for case in store.cases:
        survey.add(store.classes(case).numpy())
    is_echo = isinstance(grid, FrameGridSpec)
    if lost := [name for index, name in enumerate(names.values(), 1) if not survey.shows(index)]:
        remedy = "raise window" if is_echo else "lower pixel_spacing and slice_spacing"
        raise InputError(
            f"The labels of {', '.join(lost)} are too thin for the working grid: "
            f"{remedy} with --set."
        )
    if is_echo:
        return survey.structures(names, survey.sizes(grid.voxel_size))
    volumes = [
        [case.size_of(index) for case in cases if index in case.classes.values()]
        for index in range(1, len(names) + 1)
    ]
    return survey.structures(names, volumes)


def _read(
    request: TrainingRequest, segmenter: Segmenter, case: Case
) -> tuple[Image, WorkingGrid, Array]:
    scan = read_scan(case.scan, request.modality)
    true = case.read_classes(scan)
    assert true is not None
    return scan, working_grid(scan, request.modality, segmenter.stage.grid, request.template), true


def _figure(request: TrainingRequest, segmenter: Segmenter, case: Case) -> CaseFigure:
    _, working, true = _read(request, segmenter, case)
    beside = {"Labels": working.classes_from_native(true).numpy()}
    prediction = segmenter.predict(working.volume)
    return case_figure(case.scan.name, working.volume, segmenter, prediction, beside=beside)


def _validate(
    request: TrainingRequest, segmenter: Segmenter, cases: Sequence[Case], names: Sequence[str]
) -> Evaluation | None:
    if not cases:
        return None
    scores, unscored = {}, []
    all_spaced = all(case.spacing_known for case in cases)
    for case in track(cases, "Validating", request.tell):
        scan, working, true = _read(request, segmenter, case)
        predicted = working.classes_to_native(segmenter.predict(working.volume).probabilities)
        scan, name = replace(scan, spacing_known=all_spaced), case.scan.name
        scores[name], extra = score_case(
            name, scan.with_voxels(predicted), scan.with_voxels(true), names, case.absent
        )
        unscored += extra
    return summarise(scores, names, unscored, scan.size_unit)
