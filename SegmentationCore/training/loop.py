"""The one training loop."""

import math
from collections import defaultdict
from collections.abc import Callable
from typing import Protocol

import msgspec
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from SegmentationCore.device import Device
from SegmentationCore.errors import TrainingError
from SegmentationCore.events import Listener, Losses, Notice, Progress
from SegmentationCore.geometry.grid_spec import GridSpec
from SegmentationCore.settings import TrainingSettings
from SegmentationCore.team import TEAM
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.checkpoint import Checkpoint, State
from SegmentationCore.training.memory import keep_freed_memory
from SegmentationCore.training.optimiser import Optimisers
from SegmentationCore.training.parallel import Parallel
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.removal import remove_structures_
from SegmentationCore.training.replay import Replay, Step, can_replay
from SegmentationCore.training.sampling import Batch, draw_batch

_WARM_UP = 0.08
_REPORT_EVERY = 20
# The cases get a share of what a GPU has left once training has taken what it needs.
_STEPS_TO_SETTLE, _SHARE_FOR_CASES = 4, 0.25

TRAINER, WEIGHTS = "trainer", "weights"


class Position(msgspec.Struct, frozen=True):
    step: int
    batch_size: int
    scaler: dict[str, int | float]


class Recipe(Protocol):
    """What is trained, and to what end.

    A GPU replays both methods from a recording, so they must not move values to or from the host,
    and must change their own state only in place.
    """

    trained: nn.ModuleDict
    weights: dict[str, float]

    def inputs(self, batch: Batch, random: Randomness) -> Tensor:
        """`batch.images` with their appearance varied."""

    def losses(self, inputs: Tensor, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        """Unweighted terms."""


class Trainer:
    """Trains a recipe. Raise from the listener to cancel."""

    def __init__(
        self,
        recipe: Recipe,
        store: CaseStore,
        *,
        grid: GridSpec,
        settings: TrainingSettings,
        seed: int,
        device: Device,
        listener: Listener,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        if not device.is_gpu:
            keep_freed_memory()
        self.step = 0
        self._recipe, self._store, self._grid = recipe, store, grid
        self._settings, self._seed = settings, seed
        self._device, self._listener = device, listener
        self._optimisers = Optimisers(
            recipe.trained,
            kind=settings.optimiser,
            weight_decay=settings.weight_decay,
            recordable=can_replay(device),
        )
        self._learn = self._new_learner()
        scaler = getattr(torch.amp, "GradScaler", torch.cuda.amp.GradScaler)  # Moved in torch 2.3.
        self._scaler = scaler(enabled=device.dtype == torch.float16)
        self._recent: dict[str, list[Tensor]] = defaultdict(list)
        self._checkpoint = checkpoint or Checkpoint()
        self._resume()
        self._checkpoint.join(TRAINER, self._state)
        self._parallel = Parallel(recipe.trained, recipe.losses, device) if TEAM.size > 1 else None
        self._mirror_at = self.step + _STEPS_TO_SETTLE if device.is_gpu else None

    @property
    def batch_size(self) -> int:
        """The settings', unless the GPU could not hold that."""
        return self._settings.batch_size

    def run_until(self, last_step: int, *, after_step: Callable[[], None] = lambda: None) -> None:
        self._recipe.trained.train()
        while self.step < last_step:
            try:
                self._take_step()
            except torch.cuda.OutOfMemoryError as error:
                self._halve_batch(error)
                continue
            if self._parallel:
                self._parallel.pool_statistics()
            after_step()
            self.step += 1
            if self.step == self._mirror_at:
                free = torch.cuda.mem_get_info(self._device.where.index)[0]
                self._store.mirror_on(self._device.where, room=int(_SHARE_FOR_CASES * free))
            if self.step % _REPORT_EVERY == 0 or self.step == last_step:
                self._report_losses()
                if TEAM.leads:
                    self._checkpoint.save_if_due()
            self._listener(Progress("Training", self.step, self._settings.steps))
        self._recipe.trained.eval()

    def _state(self) -> State:
        tensors = {WEIGHTS: self._recipe.trained.state_dict(), "moments": self._optimisers.state()}
        return tensors, Position(self.step, self.batch_size, self._scaler.state_dict())

    def _resume(self) -> None:
        if position := self._checkpoint.facts(TRAINER, Position):
            self._recipe.trained.load_state_dict(self._checkpoint.tensors(TRAINER, WEIGHTS))
            self._optimisers.restore(self._checkpoint.tensors(TRAINER, "moments"))
            self._settings = replace(self._settings, batch_size=position.batch_size)
            self.step = position.step
            if position.scaler:
                self._scaler.load_state_dict(position.scaler)

    def _new_learner(self) -> Step:
        replayed = can_replay(self._device)
        return Replay(self._learn_from, self._device) if replayed else self._learn_from

    def _halve_batch(self, error: Exception) -> None:
        if TEAM.size > 1:
            # The other processes are in the middle of this step, and cannot take it again.
            raise SystemExit("A GPU ran out of memory: lower batch_size.") from error
        self._store.mirror_on(self._device.where, room=0)
        if self.batch_size == 1:
            raise TrainingError(
                "The GPU's memory cannot hold one slice: close other programs that use it, "
                "choose a smaller preset, or train on the CPU."
            ) from error
        self._settings = replace(self._settings, batch_size=self.batch_size // 2)
        self._learn = self._new_learner()
        self._listener(
            Notice(f"The GPU ran out of memory, so batches are now of {self.batch_size}.")
        )

    def _take_step(self) -> None:
        settings = self._settings
        random = Randomness(
            seed=self._seed, step=self.step, device=self._device.where, rank=TEAM.rank
        )
        batch = draw_batch(self._store, self._grid, settings, random)
        rate = settings.learning_rate
        if settings.schedule == "cycle":
            rate *= _one_cycle((self.step + 0.5) / settings.steps)
        self._optimisers.set_rate(rate)
        for name, loss in self._learn(batch, random).items():
            self._recent[name].append(loss)

    def _learn_from(self, batch: Batch, random: Randomness) -> dict[str, Tensor]:
        remove_structures_(batch, self._settings.removal, random)
        inputs = self._device.feed(self._recipe.inputs(batch, random))
        with self._device.autocast():
            losses = (self._parallel or self._recipe).losses(inputs, batch, random)
        total = torch.stack([self._recipe.weights[name] * losses[name] for name in losses]).sum()
        self._recipe.trained.zero_grad()
        self._scaler.scale(total).backward()
        for optimiser in self._optimisers.each:
            self._scaler.step(optimiser)
        self._scaler.update()
        return {name: loss.detach() for name, loss in losses.items()}

    def _report_losses(self) -> None:
        # Reading a loss stalls a GPU, so it is not done at every step.
        own = {name: float(torch.stack(values).mean()) for name, values in self._recent.items()}
        everyones = TEAM.gather(own)
        means = {name: sum(each[name] for each in everyones) / TEAM.size for name in own}
        self._recent.clear()
        if not all(map(math.isfinite, means.values())):
            raise TrainingError(
                f"The loss stopped being a number by step {self.step}: "
                "lower learning_rate, or set precision=fp32."
            )
        self._listener(Losses(self.step, means))


def _one_cycle(progress: float) -> float:
    return min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
