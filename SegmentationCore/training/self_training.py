"""The one self-training procedure: rounds, an averaged teacher, selection and fallback."""

import copy
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from SegmentationCore.device import Device
from SegmentationCore.events import Listener, RoundScored, track
from SegmentationCore.inference.cleanup import most_probable
from SegmentationCore.inference.pieces import expected_anatomy
from SegmentationCore.inference.prediction import Predictor
from SegmentationCore.inference.quality import judge
from SegmentationCore.inference.views import mean_over_views
from SegmentationCore.models.model import Model
from SegmentationCore.settings import SelfTrainingSettings
from SegmentationCore.training.case_store import CaseStore, StoredCase
from SegmentationCore.training.loop import Recipe, Trainer

Repair = Callable[[Tensor, Tensor], Tensor]
Agreement = Callable[[StoredCase, Tensor], float]


@dataclass(frozen=True)
class Outcome:
    """Round 0 is the starting model.

    Attributes:
        case_scores: For each round, each case's label-free score.
        flags: For each round, how many flags its predictions raised.
    """

    case_scores: tuple[tuple[float, ...], ...]
    flags: tuple[int, ...]
    kept_round: int

    @property
    def scores(self) -> tuple[float, ...]:
        return tuple(map(statistics.fmean, self.case_scores))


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
) -> Outcome:
    """Train the student on its teacher's labels, and leave it with the best round's weights.

    `agreement` says how well a case's probabilities fit further evidence, and scales its score.
    `correction` is for the starting model's probabilities only: later teachers have learned it.
    """
    stage, anatomy = student.description.stages[0], expected_anatomy(student.description)
    trainer = Trainer(
        recipe,
        store,
        grid=stage.grid,
        settings=settings,
        seed=seed,
        device=device,
        listener=listener,
    )
    teacher = copy.deepcopy(student.networks).requires_grad_(False)
    predictor = Predictor(teacher, stage, device)
    predict = mean_over_views if settings.repair else Predictor.probabilities
    rounds = min(settings.rounds, settings.steps)
    unlabelled = statistics.fmean(
        float((~case.annotated[1:]).float().mean()) for case in store.cases
    )
    follow = _follower(
        teacher,
        recipe.trained,
        span=settings.teacher_memory * settings.steps / rounds,
        anchor=settings.anchor * unlabelled,
    )

    by_round, flags, best = [], [0] * (rounds + 1), -math.inf
    absent: dict[int, list[int]] = {}
    for round_index in range(rounds + 1):
        trainer.run_until(settings.steps * round_index // rounds, after_step=follow)
        case_scores = []
        for number, case in enumerate(track(store.cases, "Labelling", listener)):
            volume = store.volume(case)
            probabilities = predict(predictor, volume)
            true = store.classes(case)
            true = true * case.annotated[true.long()]
            quality = judge(probabilities, anatomy)
            flags[round_index] += len(quality.flags)
            label_free = torch.tensor(quality.confidences) * agreement(case, probabilities)
            # No round may win by growing sure of an organ that is probably not there.
            label_free[absent.setdefault(number, [n - 1 for n in quality.look_alikes])] = 0
            by_structure = torch.where(case.annotated[1:], _dice(probabilities, true), label_free)
            case_scores.append(float(by_structure.mean()))
            if round_index < rounds:
                if round_index == 0:
                    probabilities = correction(probabilities)
                guessed = (repair if settings.repair else _unrepaired)(probabilities, volume)
                # A look-alike may yet be a badly seen organ, so it is not taught either way.
                trusted = ~case.annotated
                trusted[list(quality.look_alikes)] = False
                guessed *= trusted[guessed.long()]
                store.label(case, true.where(true > 0, guessed), trusted | case.annotated)
        by_round.append(tuple(case_scores))
        score = statistics.fmean(case_scores)
        listener(RoundScored(round_index, score))
        if settings.keep == "last" or score > best:
            best, kept_round, kept_weights = score, round_index, copy.deepcopy(teacher.state_dict())
    student.networks.load_state_dict(kept_weights)
    return Outcome(tuple(by_round), tuple(flags), kept_round)


def _unrepaired(probabilities: Tensor, volume: Tensor) -> Tensor:
    return torch.from_numpy(most_probable(probabilities))


def _dice(probabilities: Tensor, classes: Tensor) -> Tensor:
    """Each structure's Dice against labels that the user passed."""
    predicted = torch.from_numpy(most_probable(probabilities))
    both, ours, theirs = (
        torch.bincount(values.flatten(), minlength=len(probabilities))
        for values in (classes[predicted == classes], predicted, classes)
    )
    return ((2 * both + 1) / (ours + theirs + 1))[1:]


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
