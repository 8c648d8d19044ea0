import copy

import pytest
import torch

from SegmentationCore import TrainingError
from SegmentationCore.device import Device
from SegmentationCore.events import Losses, Preview, Progress, from_json_line, ignore, to_json_line
from SegmentationCore.recipes.pretraining import Pretraining
from SegmentationCore.runs.preview import with_previews
from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.loop import Trainer
from SegmentationCore.training.optimiser import Muon
from Testing.helpers import SMALL_GRID, SMALL_MODEL, two_block_store, untrained_model

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def train(*stops, seed=0, store=None, listener=ignore, device="cpu", model=None, **overrides):
    settings = PretrainSettings(**SMALL_MODEL, steps=stops[-1], **overrides)
    device, model = Device.choose(device, settings.precision), model or untrained_model()
    device.place(model.networks)
    trainer = Trainer(
        Pretraining(model, settings),
        store or two_block_store(),
        grid=SMALL_GRID,
        settings=settings,
        seed=seed,
        device=device,
        listener=listener,
    )
    for stop in stops:
        torch.rand(3)  # Whatever else the program draws must not matter.
        trainer.run_until(stop)
    return torch.cat([weight.detach().flatten() for weight in model.networks.parameters()])


def test_weights_depend_on_the_seed_alone():
    unbroken = train(4)
    assert torch.equal(train(1, 3, 4), unbroken)
    assert torch.equal(train(4, store=two_block_store(memory_limit=1)), unbroken)
    assert not torch.equal(train(4, seed=1), unbroken)


def test_a_preview_changes_no_weight():
    model, store, events = untrained_model(), two_block_store(), []
    plain = train(24, model=copy.deepcopy(model))
    listener = with_previews(events.append, model, store, Device.choose("cpu"))
    watched = train(24, model=model, store=store, listener=listener)
    assert next(event.step for event in events if isinstance(event, Preview)) == 20
    assert torch.equal(watched, plain)


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "fp32", "optimiser": "adamw"},
        {"precision": "bf16"},
        pytest.param({"device": "cuda"}, marks=needs_gpu),
    ],
    ids=str,
)
def test_the_loss_falls(options):
    events = []
    train(2, 20, 30, listener=events.append, random_appearance=0.0, batch_size=4, **options)
    first, _, last = (event.values for event in events if isinstance(event, Losses))
    assert last["cross_entropy"] < 0.6 * first["cross_entropy"]
    assert [from_json_line(to_json_line(event)) for event in events] == events


@needs_gpu
@pytest.mark.parametrize("optimiser", ["muon", "adamw", "rmsprop"])
def test_replayed_steps_give_the_losses_of_ordinary_ones(optimiser, monkeypatch):
    def losses():
        events = []
        options = {"optimiser": optimiser, "learning_rate": 1e-4, "precision": "fp32"}
        train(*range(1, 9), listener=events.append, device="cuda", **options)
        return [v for event in events if isinstance(event, Losses) for v in event.values.values()]

    replayed = losses()
    monkeypatch.setattr("SegmentationCore.training.loop.can_replay", lambda device: False)
    assert replayed == pytest.approx(losses(), rel=0.01)


@needs_gpu
def test_older_gpus_train_in_fp16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda where: (7, 5))
    assert Device.choose("cuda").dtype == torch.float16
    test_the_loss_falls({"device": "cuda"})


def test_a_loss_that_is_not_a_number_stops_training():
    model = untrained_model()
    model.networks["segmenter"].head.weight.data.fill_(torch.nan)
    with pytest.raises(TrainingError, match="learning_rate"):
        train(2, model=model)


def test_muon_moves_equally_far_in_strong_and_weak_directions():
    weight = torch.nn.Parameter(torch.zeros(2, 4, 3, 3))
    weight.grad = torch.zeros_like(weight)
    weight.grad[0, 1, 2, 0], weight.grad[1, 3, 0, 1] = 50, -1
    Muon([weight], lr=1 / (0.2 * 6), weight_decay=0).step()
    assert weight.count_nonzero() == 2
    assert [weight[0, 1, 2, 0].item(), weight[1, 3, 0, 1].item()] == pytest.approx(
        [-1, 1], abs=0.35
    )


def test_a_copy_of_the_cases_on_the_device_follows_their_labels():
    plain, mirrored = two_block_store(), two_block_store()
    mirrored.mirror_on(torch.device("cpu"), room=1 << 30)
    for store in (plain, mirrored):
        case = store.cases[1]
        store.label(case, store.classes(case).flip(2), case.known)
    assert mirrored._mirror is not None
    assert torch.equal(train(2, store=mirrored), train(2, store=plain))


@needs_gpu
def test_a_step_does_not_wait_for_the_gpu():
    def listen(event):
        is_plain = isinstance(event, Progress) and 5 <= event.done < 8
        torch.cuda.set_sync_debug_mode("error" if is_plain else "default")

    assert train(10, device="cuda", listener=listen).isfinite().all()
