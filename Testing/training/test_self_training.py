import copy

import pytest
import torch

from SegmentationCore.device import Device
from SegmentationCore.events import ignore
from SegmentationCore.inference.quality import Quality
from SegmentationCore.recipes.translation import Translation, with_target_networks
from SegmentationCore.settings import AdaptSettings
from SegmentationCore.training import labelling, self_training
from Testing.helpers import two_block_store, untrained_model


def adapt(store, model=None, **overrides):
    """The outcome, and the networks whose weights or statistics changed."""
    model = model or with_target_networks(untrained_model(), "ct", AdaptSettings())
    before = copy.deepcopy(model.networks.state_dict())
    settings = AdaptSettings(**{"steps": 6, "rounds": 3, "batch_size": 2} | overrides)
    outcome = self_training.self_train(
        model,
        Translation(model, settings),
        lambda probabilities, volume: torch.ones_like(volume, dtype=torch.int16),
        store,
        settings=settings,
        seed=0,
        device=Device.choose("cpu"),
        listener=ignore,
    )
    after = model.networks.state_dict()
    return outcome, {key.split(".")[0] for key in after if not torch.equal(after[key], before[key])}


@pytest.fixture
def score_rounds(monkeypatch):
    def script(*scores):
        per_case = iter(score for score in scores for _ in range(2))
        monkeypatch.setattr(labelling, "judge", lambda *_: Quality((), (next(per_case),) * 2, ()))

    return script


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_best_round_is_kept_and_only_the_target_networks_learn(score_rounds, precision):
    score_rounds(0.5, 0.6, 0.8, 0.7)
    outcome, changed = adapt(two_block_store(true=False), precision=precision)
    assert (outcome.scores, outcome.kept_round) == (pytest.approx((0.5, 0.6, 0.8, 0.7)), 2)
    assert changed == {"target_encoder", "target_generator"}


def test_the_source_weights_stay_when_no_round_is_better(score_rounds):
    score_rounds(0.5, 0.4, 0.5, 0.1)
    outcome, changed = adapt(two_block_store(true=False))
    assert (outcome.kept_round, changed) == (0, set())


@pytest.mark.parametrize(
    ("scans", "labelled", "share"), [(1, 0, 0.25), (2, 0, 0.375), (1, 1, 0.75), (2, 2, 1)]
)
def test_more_of_the_source_stays_with_fewer_scans_and_labels(scans, labelled, share):
    def change(anchor):
        model = with_target_networks(untrained_model(), "ct", AdaptSettings())
        weights = next(model.networks["target_encoder"].parameters())
        start = weights.detach().clone()
        settings = {"rounds": 1, "teacher_memory": 0, "keep": "last", "anchor": anchor}
        store = two_block_store(true=False)
        del store.cases[scans:]
        for case in store.cases:
            case.annotated[1 : 1 + labelled] = True
        adapt(store, model, **settings)
        return weights.detach() - start

    assert change(0).any()
    torch.testing.assert_close(change(0.5), share * change(0))


def test_pseudo_labels_never_replace_true_ones():
    store = two_block_store()
    store.cases[1].annotated[:] = False
    true = store.classes(store.cases[0])
    adapt(store)
    assert torch.equal(store.classes(store.cases[0]), true)
    assert (store.classes(store.cases[1]) == 1).all()


def test_pseudo_labels_fill_in_what_true_ones_leave_out():
    store = two_block_store()
    store.cases[0].annotated[1] = False
    true = store.classes(store.cases[0])
    adapt(store)
    assert torch.equal(store.classes(store.cases[0]), torch.where(true == 2, 2, 1).short())
