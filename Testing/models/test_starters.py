import pytest

import SegmentationCore as core
from SegmentationCore import tables
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.models.weights import load_model


@pytest.mark.parametrize(("name", "source"), [("abdomen-mr", "CHAOS"), ("echo-camus", "CAMUS")])
def test_a_starter_is_small_and_carries_its_licence_and_credit(name, source):
    assert STARTERS[name].stat().st_size <= 8_000_000
    assert load_model(STARTERS[name]).description == core.info(name)
    shown = " ".join(tables.model_summary(core.info(name)).notes)
    for text in (shown, STARTERS[name].with_suffix(".md").read_text(encoding="utf-8")):
        assert "CC BY-NC-SA 4.0" in text
        assert source in text


def test_a_misspelt_name_is_answered_with_the_right_ones():
    with pytest.raises(core.InputError, match="abdomen-mr or echo-camus"):
        core.info("abdomen")


def test_a_model_adapted_from_a_starter_inherits_its_licence(tmp_path):
    adapted = core.adapt(
        model="abdomen-mr",
        images=phantom("ct", 1)[0],
        modality="ct",
        out=tmp_path / "ct.safetensors",
        settings={"steps": 2, "rounds": 1},
    )
    assert adapted.description.licence == core.info("abdomen-mr").licence


def test_abdomen_mr_finds_the_organs_in_another_sites_ct(data):
    folder = data / "awkward" / "ct_full_range"
    found = core.segment(model="abdomen-mr", images=folder / "image.nii.gz", modality="ct")
    agreement = core.evaluate(
        predictions=found.cases["image"].labels,
        labels=folder / "model_labels.nii.gz",
        label_map={5: "liver", 2: "right_kidney", 3: "left_kidney", 1: "spleen"},
    )
    assert min(organ.dice for organ in agreement.labels.values()) > 0.8


def test_echo_camus_finds_the_heart_in_a_frame_that_it_has_not_seen(data):
    scan = min((data / "echo" / "camus_4ch_test" / "images").iterdir())
    found = core.segment(model="echo-camus", images=scan).cases[scan.stem].labels
    scores = core.evaluate(predictions=found, labels=scan.parents[1] / "labels" / scan.name)
    assert scores.mean.dice > 0.8
