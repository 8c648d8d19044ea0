"""The one self-training procedure: rounds, an averaged teacher, selection and fallback."""

import copy
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import msgspec
import torch
from torch import Tensor, nn

from SegmentationCore.device import Device
from SegmentationCore.events import Listener, RoundScored
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.inference.views import mean_over_views
from SegmentationCore.models.model import Model
from SegmentationCore.settings import SelfTrainingSettings
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.checkpoint import Checkpoint
from SegmentationCore.training.labelling import Agreement, Labeller, Repair
from SegmentationCore.training.loop import Recipe, Trainer

_PART = "self_training"


@dataclass(frozen=True)
class Outcome:
    """Round 0 is the starting model.

    Attributes:
        case_scores: For each round, each case's label-free score.
        flags: For each round, how many flags its predictions raised.
        batch_size: With which training ended.
    """

    case_scores: tuple[tuple[float, ...], ...]
    flags: tuple[int, ...]
    kept_round: int
    batch_size: int = 0

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(map(statistics.fmean, self.case_scores))


class _Rounds(msgspec.Struct):
    """Those that have been scored. `absent` has each case's look-alikes of round 0."""

    case_scores: list[tuple[float, ...]] = []
    flags: list[int] = []
    absent: dict[int, list[int]] = {}
    kept: int = 0


def self_train(
    student: Model,
    recipe: Recipe,
    repair: Repair,
    store: CaseStore,
    *,
    settings: SelfTrainingSettings,
    seed: int,
    device: Device,
    listener: Listener,
    agreement: Agreement = lambda case, probabilities: 1.0,
    correction: Callable[[Tensor], Tensor] = lambda probabilities: probabilities,
    checkpoint: Checkpoint | None = None,
) -> Outcome:
    """Train the student on its teacher's labels, and leave it with the best round's weights.

    `agreement` says how well a case's probabilities fit further evidence, and scales its score.
    `correction` is for the starting model's probabilities only: later teachers have learned it.
    """
    stage, anatomy = student.description.stages[0], expected_anatomy(student.description)
    teacher = copy.deepcopy(student.networks).requires_grad_(False)
    predictor = Predictor(teacher, stage, device)
    rounds = min(settings.rounds, settings.steps)
    follow = _follower(
        teacher,
        recipe.trained,
        span=settings.teacher_memory * settings.steps / rounds,
        anchor=_anchor(store, usual=settings.anchor),
    )

    labeller = Labeller(
        partial(mean_over_views if settings.repair else Predictor.probabilities, predictor),
        anatomy,
        repair if settings.repair else _unrepaired,
        agreement,
        correction,
    )

    def label_and_score(round_index: int) -> tuple[tuple[float, ...], int]:
        is_first, is_last = round_index == 0, round_index == rounds
        return labeller.relabel(store, done.absent, listener, is_first=is_first, is_last=is_last)

    checkpoint = checkpoint or Checkpoint()
    done = checkpoint.facts(_PART, _Rounds) or _Rounds()
    weights = {name: checkpoint.tensors(_PART, name) for name in ("labeller", "kept")}
    if done.flags:
        # The same weights give the same labels, so none have to be kept on disk.
        teacher.load_state_dict(weights["labeller"], strict=False)
        label_and_score(len(done.flags) - 1)
        teacher.load_state_dict(checkpoint.tensors(_PART, "teacher"), strict=False)

    def learned() -> dict[str, Tensor]:
        state = teacher.state_dict()
        return {name: state[name].clone() for name in recipe.trained.state_dict() if name in state}

    checkpoint.join(_PART, lambda: (weights | {"teacher": learned()}, done))
    trainer = Trainer(
        recipe,
        store,
        grid=stage.grid,
        settings=settings,
        seed=seed,
        device=device,
        listener=listener,
        checkpoint=checkpoint,
    )
    for round_index in range(len(done.flags), rounds + 1):
        trainer.run_until(settings.steps * round_index // rounds, after_step=follow)
        case_scores, flags = label_and_score(round_index)
        done.case_scores.append(case_scores)
        done.flags.append(flags)
        score, weights["labeller"] = statistics.fmean(case_scores), learned()
        listener(RoundScored(round_index, score))
        is_best = not round_index or score > statistics.fmean(done.case_scores[done.kept])
        if settings.keep == "last" or is_best:
            done.kept, weights["kept"] = round_index, weights["labeller"]
    student.networks.load_state_dict(weights["kept"], strict=False)
    return Outcome(tuple(done.case_scores), tuple(done.flags), done.kept, trainer.batch_size)


def _unrepaired(probabilities: Tensor, volume: Tensor) -> Tensor:
    return torch.from_numpy(most_probable(probabilities))


def _anchor(store: CaseStore, *, usual: float) -> float:
    unlabelled = statistics.fmean(
        float((~case.annotated[1:]).float().mean()) for case in store.cases
    )
    if unlabelled < 1:
        return usual * unlabelled
    # On its own labels of one or two scans, a student learns the patients as much as the scanner.
    return min(usual * (1 + 0.5 ** len(store.cases)), 1)


def _follower(
    teacher: nn.ModuleDict, trained: nn.ModuleDict, *, span: float, anchor: float
) -> Callable[[], None]:
    """A function that moves the teacher towards the student, averaging over `span` steps.

    The share `anchor` of the starting weights stays. They know unusual anatomy, which a student
    forgets on a few ordinary scans.
    """
    averages = teacher.state_dict()
    pairs = [
        (averages[name], value)
        for name, value in trained.state_dict().items()
        if value.is_floating_point() and name in averages
    ]
    targets, sources = map(list, zip(*pairs, strict=True))
    starts = [target.clone() for target in targets]

    def follow() -> None:
        torch._foreach_lerp_(
            targets, torch._foreach_lerp(sources, starts, anchor), 1 / max(span, 1)
        )

    return follow
