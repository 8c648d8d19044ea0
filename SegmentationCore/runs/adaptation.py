"""From a model and checked MRI or CT cases to an adapted model and its report."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from SegmentationCore.errors import InputError
from SegmentationCore.events import Notice, track
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.images.cases import Case
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.models.description import DISCRIMINATOR, RESTORING_ENCODER
from SegmentationCore.models.weights import load_model
from SegmentationCore.recipes.repair import LabelRepair
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.runs.preview import with_previews
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.target_checks import check_numbering
from SegmentationCore.runs.training_run import TrainingRun
from SegmentationCore.runs.verdict import verdict
from SegmentationCore.settings import AdaptSettings
from SegmentationCore.training.budget import seconds_for
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.self_training import self_train


def run_adaptation(request: TrainingRequest, path: Path, cases: Sequence[Case]) -> TrainingResult:
    source = load_model(path)
    run = TrainingRun(request, AdaptSettings)
    levels = source.description.networks[DISCRIMINATOR].levels
    if not set(run.settings.discriminator_levels) <= set(levels):
        raise InputError(
            f"The discriminator of {path} has only levels {levels[0]} to {levels[-1]}: "
            "set discriminator_levels to some of those."
        )
    model = with_target_networks(source, request.modality, run.settings)
    run.device.place(model.networks)
    before, after = (Segmenter(each, request.modality, run.device) for each in (source, model))
    anatomy, grid = expected_anatomy(model.description), after.stage.grid
    with closing(CaseStore(classes=len(anatomy) + 1)) as store:
        loaded = run.load(cases, grid, store)
        check_numbering(cases, loaded, store, before, model.description.names)
        # Two views of each case in every round, and two more passes for the report.
        passes = 2 * (run.settings.rounds + 2) * len(cases)
        sample = store.volume(store.cases[0])

        def other_seconds() -> float:
            return passes * seconds_for(lambda: before.predict(sample))

        with run.training(model, Translation, store, other_seconds) as checkpoint:
            outcome = self_train(
                model,
                Translation(model, run.settings),
                LabelRepair(anatomy, intensity_evidence=run.settings.intensity_evidence),
                store,
                settings=run.settings,
                seed=request.seed,
                device=run.device,
                listener=with_previews(request.tell, model, store, run.device),
                checkpoint=checkpoint,
            )
        has_labels = any(case.labels for case in cases)
        if run.settings.route == "translated" or RESTORING_ENCODER in model.networks:
            request.tell(
                Notice("Round 0 is Et as it starts, which may differ from the source model.")
            )
        request.tell(Notice(verdict(outcome, has_labels=has_labels)))
        model = run.recorded(model, store, outcome, batch_size=outcome.batch_size)

        figures = []
        for number in track(run.to_show(len(cases)), "Reporting", request.tell):
            volume = store.volume(loaded[number][0])
            beside = {"Before adaptation": most_probable(before.predict(volume).probabilities)}
            figures.append(
                case_figure(
                    cases[number].scan.name,
                    volume,
                    after,
                    after.predict(volume),
                    caption="After adaptation",
                    beside=beside,
                )
            )
    return run.finish("Adaptation", model, figures)
