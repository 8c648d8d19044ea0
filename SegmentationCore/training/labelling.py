"""One round of pseudo-labels and label-free scores, with the cases shared among processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from SegmentationCore.events import Listener, track
from SegmentationCore.geometry.argmax import most_probable
from SegmentationCore.inference.pieces import Expected
from SegmentationCore.inference.quality import judge
from SegmentationCore.team import TEAM
from SegmentationCore.training.case_store import CaseStore, StoredCase

Repair = Callable[[Tensor, Tensor], Tensor]
Agreement = Callable[[StoredCase, Tensor], float]


@dataclass(frozen=True)
class _Verdict:
    """`labels` are the classes to learn, and which classes they annotate."""

    score: float
    flags: int
    absent: list[int]
    labels: tuple[Tensor, Tensor] | None


@dataclass(frozen=True)
class Labeller:
    predict: Callable[[Tensor], Tensor]
    anatomy: Sequence[Expected]
    repair: Repair
    agreement: Agreement
    correction: Callable[[Tensor], Tensor]

    def relabel(
        self,
        store: CaseStore,
        absent: dict[int, list[int]],
        listener: Listener,
        *,
        is_first: bool,
        is_last: bool,
    ) -> tuple[tuple[float, ...], int]:
        """Each case's score, and the number of flags. The last round is only scored.

        `absent` has each case's look-alikes of the first round, and is filled in if it is empty.
        """

        def work(number: int) -> _Verdict:
            return self._verdict(store, store.cases[number], absent.get(number), is_first, is_last)

        numbers, scores, flags = range(len(store.cases)), [], 0
        verdicts = TEAM.map(work, numbers)
        for number, verdict in zip(track(numbers, "Labelling", listener), verdicts, strict=True):
            scores.append(verdict.score)
            flags += verdict.flags
            absent[number] = verdict.absent
            if verdict.labels:
                store.label(store.cases[number], *verdict.labels)
        return tuple(scores), flags

    def _verdict(
        self,
        store: CaseStore,
        case: StoredCase,
        absent: list[int] | None,
        is_first: bool,
        is_last: bool,
    ) -> _Verdict:
        volume = store.volume(case)
        probabilities = self.predict(volume)
        true = store.classes(case)
        true = true * case.annotated[true.long()]
        quality = judge(probabilities, self.anatomy)
        absent = [index - 1 for index in quality.look_alikes] if absent is None else absent
        label_free = torch.tensor(quality.confidences) * self.agreement(case, probabilities)
        # No round may win by growing sure of an organ that is probably not there.
        label_free[absent] = 0
        by_structure = label_free
        if case.annotated.any():
            by_structure = torch.where(case.annotated[1:], _dice(probabilities, true), label_free)
        labels = None
        if not is_last:
            corrected = self.correction(probabilities) if is_first else probabilities
            guessed = self.repair(corrected, volume)
            # A look-alike may yet be a badly seen organ, so it is not taught either way.
            trusted = ~case.annotated
            trusted[list(quality.look_alikes)] = False
            guessed *= trusted[guessed.long()]
            labels = true.where(true > 0, guessed), trusted | case.annotated
        return _Verdict(float(by_structure.mean()), len(quality.flags), absent, labels)


def _dice(probabilities: Tensor, classes: Tensor) -> Tensor:
    """Each structure's Dice against labels that the user passed."""
    predicted = torch.from_numpy(most_probable(probabilities))
    both, ours, theirs = (
        torch.bincount(values.flatten(), minlength=len(probabilities))
        for values in (classes[predicted == classes], predicted, classes)
    )
    return ((2 * both + 1) / (ours + theirs + 1))[1:]
