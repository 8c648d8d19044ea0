"""Times our training: SLICES.pt unet|all trainer|bare PRESET DEVICE PRECISION.

`unet` trains only the networks that segment, as the MONAI loop does. `bare` repeats the forward
and backward pass on one batch, with no sampling, augmentation or optimiser.
"""

import sys
import time

import torch

from SegmentationCore.device import Device
from SegmentationCore.events import ignore
from SegmentationCore.losses.segmentation import segmentation_losses
from SegmentationCore.models.description import SEGMENTER, SOURCE_ENCODER, Structure
from SegmentationCore.models.model import Model
from SegmentationCore.presets import resolve
from SegmentationCore.recipes.pretraining import Pretraining, source_description, source_grid
from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.loop import Trainer
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import draw_batch

ORGANS = [1, 2, 3, 4]


class UNetAlone(Pretraining):
    def losses(self, inputs, batch, random):
        logits = self.trained[SEGMENTER](self.trained[SOURCE_ENCODER](inputs))
        terms = segmentation_losses(logits, batch.target, batch.known)
        return dict(zip(("cross_entropy", "dice"), terms, strict=True))


path, networks, loop, preset, where, precision = sys.argv[1:]
settings, device = resolve(PretrainSettings, preset, {}), Device.choose(where, precision)
grid, store = source_grid(settings), CaseStore(classes=len(ORGANS) + 1)
for volume, labels in torch.load(path):
    store.annotate(store.add(volume), labels, ORGANS)
structures = [Structure(name=str(value), value=value, size=1.0, pieces=1) for value in ORGANS]
model = Model.untrained(source_description(structures, "mr", settings))
device.place(model.networks)
recipe = (UNetAlone if networks == "unet" else Pretraining)(model, settings)
trainer = Trainer(
    recipe, store, grid=grid, settings=settings, seed=0, device=device, listener=ignore
)
random = Randomness(seed=0, step=0, device=device.where)
batch = draw_batch(store, grid, settings, random)
inputs = device.feed(recipe.inputs(batch, random))


def take(count):
    if loop == "trainer":
        trainer.run_until(trainer.step + count)
        return
    for _ in range(count):
        with device.autocast():
            loss = sum(recipe.losses(inputs, batch, random).values())
        recipe.trained.zero_grad()
        loss.backward()
    loss.item()


for line in sys.stdin:
    started = time.perf_counter()
    take(int(line))
    print((time.perf_counter() - started) / int(line) / settings.batch_size, flush=True)
