"""From checked, labelled cases to a source model and its report."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import torch

from SegmentationCore.errors import InputError
from SegmentationCore.events import track
from SegmentationCore.geometry.working_grid import WorkingGrid
from SegmentationCore.images.cases import Case, case_table
from SegmentationCore.images.reading import read_scan
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.metrics.case import score_case
from SegmentationCore.metrics.results import Evaluation, summarise
from SegmentationCore.models.description import Structure
from SegmentationCore.models.model import Model
from SegmentationCore.recipes.anatomy import AnatomySurvey
from SegmentationCore.recipes.pretraining import Pretraining, source_description, source_grid
from SegmentationCore.reports.page import CaseFigure
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.training_run import TrainingRun
from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.budget import seconds_for
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.loop import Trainer


def run_pretraining(
    request: TrainingRequest,
    cases: Sequence[Case],
    validation_cases: Sequence[Case],
    names: Mapping[int, str],
) -> TrainingResult:
    run = TrainingRun(request, PretrainSettings)
    grid = source_grid(run.settings)
    with closing(CaseStore(classes=len(names) + 1)) as store:
        run.load(cases, grid, store)
        structures = _survey(store, cases, names)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(request.seed)
            model = Model.untrained(source_description(structures, request.modality, run.settings))
        run.device.place(model.networks)
        segmenter = Segmenter(model, request.modality, run.device)

        shown = validation_cases or cases
        sample = store.volume(store.cases[0])
        run.fit_budget(
            model,
            Pretraining,
            store,
            lambda: len(shown) * seconds_for(lambda: segmenter.predict(sample)),
        )
        Trainer(
            Pretraining(model, run.settings),
            store,
            grid=grid,
            settings=run.settings,
            seed=request.seed,
            device=run.device,
            listener=request.tell,
        ).run_until(run.settings.steps)
        model = run.save(model, "pretrain", store)
    figures, evaluation = _review(request, segmenter, shown, list(names.values()))
    return run.report("Pre-training", model, figures, evaluation if validation_cases else None)


def _survey(store: CaseStore, cases: Sequence[Case], names: Mapping[int, str]) -> list[Structure]:
    survey = AnatomySurvey()
    for case in store.cases:
        survey.add(store.classes(case).numpy())
    if lost := [name for index, name in enumerate(names.values(), 1) if not survey.shows(index)]:
        raise InputError(
            f"The labels of {', '.join(lost)} are too thin for the working grid: "
            "lower pixel_spacing and slice_spacing with --set."
        )
    columns = zip(*case_table(cases, names).cases.values(), strict=True)
    return survey.structures(names, [[ml for ml in c if isinstance(ml, float)] for c in columns])


def _review(
    request: TrainingRequest, segmenter: Segmenter, cases: Sequence[Case], names: Sequence[str]
) -> tuple[list[CaseFigure], Evaluation]:
    figures, scores, unscored = [], {}, []
    for case in track(cases, "Reporting", request.tell):
        name, scan = case.scan.name, read_scan(case.scan, request.modality)
        true = case.read_classes(scan)
        assert true is not None
        working = WorkingGrid(scan, request.modality, segmenter.stage.grid)
        prediction = segmenter.predict(working.volume)
        beside = {"Labels": working.classes_from_native(true).numpy()}
        figures.append(case_figure(name, working.volume, segmenter, prediction, beside=beside))
        predicted = scan.with_voxels(working.classes_to_native(prediction.probabilities))
        scores[name], extra = score_case(
            name, predicted, scan.with_voxels(true), names, case.absent
        )
        unscored += extra
    return figures, summarise(scores, names, unscored)
