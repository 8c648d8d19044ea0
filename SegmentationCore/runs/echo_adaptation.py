"""From an echo model, checked frames and any gaze to an adapted model and its report."""

import copy
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from SegmentationCore.events import Listener, Notice, track
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.images.cases import Case
from SegmentationCore.inference.cleanup import drop_stray_pieces_
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.segmenter import Segmenter
from SegmentationCore.inference.views import POSES
from SegmentationCore.models.model import Model
from SegmentationCore.models.weights import load_model
from SegmentationCore.recipes.gaze import GazeGuidance
from SegmentationCore.recipes.gaze_fitting import fit_gaze_model
from SegmentationCore.recipes.gaze_model import GazeModel
from SegmentationCore.results import TrainingResult
from SegmentationCore.runs.figures import student_figure
from SegmentationCore.runs.preview import with_previews
from SegmentationCore.runs.request import TrainingRequest
from SegmentationCore.runs.target_checks import check_numbering, check_way_round
from SegmentationCore.runs.training_run import TrainingRun
from SegmentationCore.runs.verdict import verdict
from SegmentationCore.settings import EchoAdaptSettings
from SegmentationCore.training.budget import seconds_for
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.self_training import self_train

_LEAST_SHARE_OF_GAZE = 0.35


def run_echo_adaptation(
    request: TrainingRequest, path: Path, cases: Sequence[Case], looked_at: int | None
) -> TrainingResult:
    """`looked_at` is a class index, and is needed if any case has gaze."""
    source = load_model(path)
    run = TrainingRun(request, EchoAdaptSettings)
    model, names = copy.deepcopy(source), source.description.names
    run.device.place(model.networks)
    teacher, student = (Segmenter(each, "echo", run.device) for each in (source, model))
    anatomy = expected_anatomy(model.description)
    with closing(CaseStore(classes=len(anatomy) + 1)) as store:
        loaded = run.load(cases, student.stage.grid, store)
        check_numbering(cases, loaded, store, teacher, names)
        check_way_round(cases, loaded, store, teacher, request.tell)
        gaze = None
        if looked_at and any(case.gaze_offset is not None for case in store.cases):
            gaze = fit_gaze_model(store, teacher, looked_at, run.settings)
            gaze = _accept(gaze, store, list(names.values()), run.settings, request.tell)

        def recipe(model: Model, settings: EchoAdaptSettings) -> GazeGuidance:
            with run.seeded():
                return GazeGuidance(model, settings, gaze)

        def repair(probabilities: Tensor, frame: Tensor) -> Tensor:
            return torch.from_numpy(most_probable(drop_stray_pieces_(probabilities, anatomy)))

        def other_seconds() -> float:
            views = len(POSES) if run.settings.repair else 1
            passes = (views * (run.settings.rounds + 1) + 1) * len(store.cases)
            sample = store.volume(store.cases[0])
            return passes * seconds_for(lambda: teacher.probabilities(sample))

        with run.training(model, recipe, store, other_seconds, looked_at) as checkpoint:
            outcome = self_train(
                model,
                recipe(model, run.settings),
                repair,
                store,
                settings=run.settings,
                seed=request.seed,
                device=run.device,
                listener=with_previews(request.tell, model, store, run.device),
                agreement=partial(gaze.agreement, store) if gaze else lambda case, _: 1.0,
                correction=gaze.bend if gaze and run.settings.repair else lambda unbent: unbent,
                checkpoint=checkpoint,
            )
        has_labels = any(case.labels for case in cases)
        request.tell(Notice(verdict(outcome, has_labels=has_labels, has_gaze=bool(gaze))))
        model = run.recorded(model, store, outcome, batch_size=outcome.batch_size)

        figures = []
        for number in track(run.to_show(len(cases)), "Reporting", request.tell):
            case, frames = cases[number], loaded[number]
            frame = max(frames, key=lambda frame: frames[frame].gaze_offset is not None)
            name = case.scan.name + (f", frame {frame}" if case.shape[0] > 1 else "")
            pixels, heatmap = store.volume(frames[frame]), store.gaze(frames[frame])
            figures.append(student_figure(name, pixels, heatmap, teacher, student))
    return run.finish("Adaptation", model, figures)


def _accept(
    gaze: GazeModel,
    store: CaseStore,
    names: Sequence[str],
    settings: EchoAdaptSettings,
    listener: Listener,
) -> GazeModel | None:
    """Say what the gaze is like. Then either remove its offset or, if it is unfit, all of it."""
    shares = dict(zip(["nothing in particular", *names], gaze.shares, strict=True))
    spread = ", ".join(f"{share:.0%} on {name}" for name, share in shares.items() if share >= 0.005)
    own, name = gaze.shares[gaze.looked_at], names[gaze.looked_at - 1]
    fault = None
    if own < max(_LEAST_SHARE_OF_GAZE, *gaze.shares[1:]):
        fault = f"does not dwell on {name} ({spread}). Check --looked-at"
    elif gaze.misplaced:
        fault = f"seems to be {gaze.misplaced}. Check its clock, origin and display scaling"
    if fault and settings.calibrate_gaze:
        advice = "and the overlays of `segadapt gaze`"
        listener(Notice(f"The gaze is not used, because it {fault}, {advice}."))
        for case in store.cases:
            case.gaze_offset = None
        return None
    size = max(store.cases[0].shape)
    down, right = (part / size for part in gaze.offset)
    listener(
        Notice(
            f"The gaze is {spread}. It scatters by {gaze.error / size:.1%} of the sector, and is "
            f"corrected for an offset of {right:+z.1%} across and {down:+z.1%} down."
        )
    )
    gaze.remove_offset(store)
    return gaze
