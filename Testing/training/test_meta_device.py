"""The meta device holds no values, so a step there fails wherever a GPU's would stall or stray."""

from contextlib import nullcontext

import pytest
import torch
from msgspec.structs import replace
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from SegmentationCore.device import Device
from SegmentationCore.events import ignore
from SegmentationCore.models.description import Structure
from SegmentationCore.models.model import Model
from SegmentationCore.presets import resolve
from SegmentationCore.recipes.gaze import GazeGuidance
from SegmentationCore.recipes.gaze_model import GazeModel
from SegmentationCore.recipes.pretraining import Pretraining
from SegmentationCore.recipes.teacher import TeacherTraining, teacher_description
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.settings import (
    AdaptSettings,
    EchoAdaptSettings,
    EchoPretrainSettings,
    PretrainSettings,
)
from SegmentationCore.training.case_store import CaseStore
from SegmentationCore.training.loop import Trainer
from Testing.helpers import SMALL_ECHO_MODEL, SMALL_MODEL, two_block_store, untrained_model

META = Device(torch.device("meta"), torch.float32)


class OneDevice(TorchDispatchMode):
    """Some of meta's kernels do not check this themselves."""

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        tensors = [each for each in tree_leaves(arguments) if torch.is_tensor(each) and each.ndim]
        assert len({each.device for each in tensors}) <= 1, function
        return function(*arguments, **options or {})


def placed(model):
    META.place(model.networks)
    return model


def pretraining():
    model = placed(untrained_model(restoring_encoder=True))
    settings = PretrainSettings(**SMALL_MODEL, restoring_encoder=True)
    return model, Pretraining(model, settings), settings, two_block_store()


def translation():
    settings = AdaptSettings(entropy_weight=1)
    model = placed(with_target_networks(untrained_model(), "ct", settings))
    return model, Translation(model, settings), settings, two_block_store()


def teacher():
    settings, store = EchoPretrainSettings(**SMALL_ECHO_MODEL), CaseStore(classes=2)
    store.set_gaze(store.add(torch.rand(1, 64, 64)), torch.rand(1, 64, 64))
    wall = Structure(name="wall", value=1, size=10.0, pieces=1)
    model = placed(Model.untrained(teacher_description([wall], settings)))
    return model, TeacherTraining(model, settings), settings, store


def gaze():
    model, _, _, store = teacher()
    settings = replace(resolve(EchoAdaptSettings, "paper", {}), gaze_likelihood_weight=1)
    fitted = GazeModel(1, (0.1, 0.9), error=2.0, offset=(0, 0), bend=None, misplaced=None)
    return model, GazeGuidance(model, settings, fitted), settings, store


@pytest.mark.parametrize("room", [0, 1 << 30], ids=["cases on the host", "cases on the device"])
@pytest.mark.parametrize("build", [pretraining, translation, teacher, gaze])
def test_a_step_keeps_to_its_device_and_reads_nothing_back(build, room, monkeypatch):
    # Fused AdamW, generators and autocast refuse the meta device.
    adamw = torch.optim.AdamW
    monkeypatch.setattr(torch.optim, "AdamW", lambda *a, fused, **options: adamw(*a, **options))
    model, recipe, settings, store = build()
    store.mirror_on(META.where, room=room)
    grid = model.description.stages[0].grid
    trainer = Trainer(
        recipe, store, grid=grid, settings=settings, seed=0, device=META, listener=ignore
    )
    generator = torch.Generator
    monkeypatch.setattr(torch, "Generator", lambda device: generator())
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    with OneDevice():
        trainer._take_step()
    assert {w.grad.device for w in recipe.trained.parameters() if w.grad is not None} == {
        META.where
    }
