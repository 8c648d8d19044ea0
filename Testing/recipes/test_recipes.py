import pytest
import torch

from SegmentationCore.recipes.pretraining import Pretraining
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.settings import AdaptSettings, PretrainSettings
from SegmentationCore.training.randomness import Randomness
from SegmentationCore.training.sampling import draw_batch
from Testing.helpers import SMALL_GRID, two_block_store, untrained_model


def networks_taught_by_each_loss(model, recipe):
    random = Randomness(seed=0, step=0, device=torch.device("cpu"))
    batch = draw_batch(two_block_store(), SMALL_GRID, PretrainSettings(batch_size=2), random)
    taught = {}
    for name, loss in recipe.losses(batch.images, batch, random).items():
        model.networks.zero_grad()
        loss.backward(retain_graph=True)
        weights = model.networks.named_parameters()
        taught[name] = {key.split(".")[0] for key, weight in weights if weight.grad is not None}
    return taught


def test_each_pretraining_loss_reaches_only_its_own_networks():
    model = untrained_model()
    assert networks_taught_by_each_loss(model, Pretraining(model, PretrainSettings())) == {
        "cross_entropy": {"source_encoder", "segmenter"},
        "dice": {"source_encoder", "segmenter"},
        "reconstruction": {"source_encoder", "source_generator"},
        "adversarial": {"source_encoder", "source_generator"},
        "discriminator": {"discriminator"},
    }


def test_the_restoring_encoder_leaves_the_source_model_alone_and_starts_the_target_encoder():
    options = {"network": "residual", "restoring_encoder": True}
    model = untrained_model(**options)
    taught = networks_taught_by_each_loss(model, Pretraining(model, PretrainSettings(**options)))
    restoring = {name for name, networks in taught.items() if "restoring_encoder" in networks}
    assert restoring == {"restored_labels", "restored_image"}
    assert all(taught[name] == {"restoring_encoder"} for name in restoring)
    for wanted, start in ((True, "restoring_encoder"), (False, "source_encoder")):
        adapting = with_target_networks(model, "ct", AdaptSettings(restoring_start=wanted))
        torch.testing.assert_close(
            adapting.networks["target_encoder"].state_dict(), model.networks[start].state_dict()
        )


def test_adaptation_uses_all_five_losses_of_the_paper_on_the_target_networks():
    model = with_target_networks(untrained_model(), "ct", AdaptSettings())
    encoder_only = ["cross_entropy", "dice", "patch_nce", "prototype", "adversarial", "identity"]
    assert networks_taught_by_each_loss(model, Translation(model, AdaptSettings())) == {
        "reconstruction": {"target_encoder", "target_generator"},
        **{name: {"target_encoder"} for name in encoder_only},
    }


@pytest.mark.parametrize(
    ("modality", "start"), [("ct", "target_encoder"), ("mr", "source_encoder")]
)
def test_adapting_again_starts_from_the_encoder_for_that_modality(modality, start):
    adapted = with_target_networks(untrained_model(), "ct", AdaptSettings())
    next(adapted.networks["target_encoder"].parameters()).data += 1
    again = with_target_networks(adapted, modality, AdaptSettings())
    torch.testing.assert_close(
        again.networks["target_encoder"].state_dict(), adapted.networks[start].state_dict()
    )
