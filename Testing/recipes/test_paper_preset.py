import copy

import pytest
import torch

import SegmentationCore as core
from SegmentationCore.device import Device
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.models.description import Structure
from SegmentationCore.models.model import Model
from SegmentationCore.presets import resolve
from SegmentationCore.recipes.pretraining import Pretraining, source_description
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.settings import AdaptSettings, PretrainSettings
from SegmentationCore.training.loop import Trainer
from Testing.helpers import SMALL_PAPER_MODEL, two_block_store, write


def networks_changed_by_one_step(model, recipe, settings):
    before, events = copy.deepcopy(model.networks.state_dict()), []
    Trainer(
        recipe(model, settings),
        two_block_store(),
        grid=model.description.stages[0].grid,
        settings=settings,
        seed=0,
        device=Device.choose("cpu", "fp32"),
        listener=events.append,
    ).run_until(1)
    after = model.networks.state_dict()
    changed = {name.split(".")[0] for name in after if not torch.equal(before[name], after[name])}
    return changed, set(events[0].values)


def test_the_full_size_networks_take_a_step_of_each_stage():
    settings = resolve(PretrainSettings, "paper", {"window": (48, 64)})
    structures = [Structure(name=f"s{v}", value=v, size=100.0, pieces=1) for v in (1, 2)]
    model = Model.untrained(source_description(structures, "mr", settings))
    with torch.no_grad():
        maps = model.networks["source_encoder"](torch.zeros(1, 1, 16, 16))
    assert [m.shape[1:3] for m in maps] == [(64, 16), (128, 8), (256, 4), (512, 2)]
    assert networks_changed_by_one_step(model, Pretraining, settings)[0] == set(model.networks)

    settings = resolve(AdaptSettings, "paper", {})
    model = with_target_networks(model, "ct", settings)
    assert networks_changed_by_one_step(model, Translation, settings) == (
        {"target_encoder", "target_generator"},
        {"reconstruction", "patch_nce", "prototype", "adversarial", "identity"},
    )


def test_the_preset_runs_with_a_template_that_stays_out_of_the_model(tmp_path):
    template = write(tmp_path / "secret_patient.nii.gz", phantom("ct", 9)[0])
    scan, labels = phantom("mr", 1)
    common = {"preset": "paper", "device": "cpu"}
    source = core.pretrain(
        images=scan,
        labels=labels,
        modality="mr",
        out=tmp_path / "source.safetensors",
        settings=SMALL_PAPER_MODEL | {"epochs": 1},
        **common,
    )
    scan = phantom("ct", 2)[0]
    adapted = core.adapt(
        model=source.model,
        images=scan,
        modality="ct",
        template=template,
        out=tmp_path / "adapted.safetensors",
        settings={"epochs": 1, "rounds": 1},
        **common,
    )
    assert adapted.description.lineage[1].settings["steps"] == 216 / 12
    route = ("target_encoder", "source_generator", "source_encoder", "segmenter")
    assert adapted.description.stages[0].route == route
    assert b"secret" not in adapted.model.read_bytes()
    result = core.segment(model=adapted.model, images=scan, template=template, translated=True)
    (case,) = result.cases.values()
    assert case.labels.voxels.shape == case.translated.voxels.shape == scan.voxels.shape


def test_a_level_that_the_discriminator_lacks_is_refused(tmp_path):
    with pytest.raises(core.InputError, match="discriminator_levels"):
        core.adapt(
            model="abdomen-mr",
            images=phantom("ct", 2)[0],
            modality="ct",
            out=tmp_path / "model.safetensors",
            settings={"discriminator_levels": "0,1"},
        )
