"""From a model and checked target cases to an adapted model and its report."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from SegmentationCore.errors import InputError
from SegmentationCore.events import Notice, track
from SegmentationCore.images.cases import Case
from SegmentationCore.inference.cleanup import most_probable
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.metrics.numbering import Overlaps
from SegmentationCore.models.weights import load_model
from SegmentationCore.recipes.repair import LabelRepair
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.figures import case_figure
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.training_run import TrainingRun
from SegmentationCore.settings import AdaptSettings
from SegmentationCore.training.budget import seconds_for
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.self_training import Outcome, self_train


def run_adaptation(request: TrainingRequest, path: Path, cases: Sequence[Case]) -> TrainingResult:
    source = load_model(path)
    run = TrainingRun(request, AdaptSettings)
    model = with_target_networks(source, request.modality)
    run.device.place(model.networks)
    before, after = (Segmenter(each, request.modality, run.device) for each in (source, model))
    anatomy, grid = expected_anatomy(model.description), after.stage.grid
    with closing(CaseStore(classes=len(anatomy) + 1)) as store:
        run.load(cases, grid, store)
        _check_numbering(cases, store, before, model.description.names)
        # Two views of each case in every round, and two more passes for the report.
        passes = 2 * (run.settings.rounds + 2) * len(cases)
        sample = store.volume(store.cases[0])
        run.fit_budget(
            model, Translation, store, lambda: passes * seconds_for(lambda: before.predict(sample))
        )
        outcome = self_train(
            model,
            Translation(model, run.settings),
            LabelRepair(anatomy, intensity_evidence=run.settings.intensity_evidence),
            store,
            settings=run.settings,
            seed=request.seed,
            device=run.device,
            listener=request.tell,
        )
        request.tell(Notice(_verdict(outcome, any(case.labels for case in cases))))
        model = run.save(model, "adapt", store, outcome)

        figures = []
        for case, stored in zip(track(cases, "Reporting", request.tell), store.cases, strict=True):
            volume = store.volume(stored)
            beside = {"Before adaptation": most_probable(before.predict(volume).probabilities)}
            figures.append(
                case_figure(
                    case.scan.name,
                    volume,
                    after,
                    after.predict(volume),
                    caption="After adaptation",
                    beside=beside,
                )
            )
    return run.report("Adaptation", model, figures)


def _check_numbering(
    cases: Sequence[Case], store: CaseStore, segmenter: Segmenter, names: Mapping[int, str]
) -> None:
    """Refuse unnamed labels whose values evidently stand for other structures than the model's."""
    values = [0, *names]
    for case, stored in zip(cases, store.cases, strict=True):
        if case.contents is None or case.contents.names:
            continue
        overlaps, prediction = Overlaps(), segmenter.predict(store.volume(stored))
        overlaps.add(most_probable(prediction.probabilities), store.classes(stored).numpy())
        if crossed := overlaps.crossed():
            found = ", ".join(f"{values[t]} lies on {names[values[p]]}" for t, p in crossed.items())
            raise InputError(
                f"{case.contents.origin} is numbered differently from the model (its {found}): "
                "renumber it, or save it as .seg.nrrd with named segments."
            )


def _verdict(outcome: Outcome, has_labels: bool) -> str:
    score = (
        "score (Dice where labels were given, label-free elsewhere)"
        if has_labels
        else "label-free score"
    )
    start, kept = outcome.scores[0], outcome.scores[outcome.kept_round]
    if outcome.kept_round == 0:
        return (
            f"Kept the source weights: no round of adaptation beat their {score} of {start:.3f} "
            f"(the best reached {max(outcome.scores[1:]):.3f})."
        )
    return (
        f"Kept round {outcome.kept_round} of {len(outcome.scores) - 1}, "
        f"which raised the {score} from {start:.3f} to {kept:.3f}."
    )
