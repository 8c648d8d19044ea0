import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import SegmentationCore as core
from SegmentationCore.events import CaseTable, Notice
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.images.structures import renumber
from Testing.helpers import SMALL_MODEL, dice, write

BRIEF = SMALL_MODEL | {"steps": 2}


def ct_dice(model):
    scans, labels = zip(*(phantom("ct", seed) for seed in (30, 31)), strict=True)
    cases = core.segment(model=model, images=scans, modality="ct").cases
    return core.evaluate(predictions=[c.labels for c in cases.values()], labels=labels).mean.dice


def test_pretraining_learns_and_adaptation_improves_on_it(pretrained, adapted):
    assert pretrained.validation.mean.dice > 0.85
    assert ct_dice(adapted.model) > max(0.85, ct_dice(pretrained.model))


def test_the_adapted_model_tells_its_history(adapted):
    description = core.info(adapted.model)
    assert description == adapted.description
    assert (description.source_modality, description.modality) == ("mr", "ct")
    assert [(r.verb, r.cases, r.labelled_cases) for r in description.lineage] == [
        ("pretrain", 4, 4),
        ("adapt", 2, 0),
    ]


def test_the_report_is_self_contained_and_shows_every_case(adapted):
    page = adapted.report.read_text()
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="(.*?)"', page))
    assert 'alt="Loss curves"' in page
    for caption in ("Input", "Source-like", "Before adaptation", "After adaptation"):
        assert page.count(f"<figcaption>{caption}<") == 2


def test_ct_to_mri_with_odd_values_and_partial_labels(tmp_path):
    scans, labels = {}, {}
    for seed, values in enumerate([{1: 7, 4: 1000}, {1: 7}, {4: 1000}]):
        scans[f"p{seed}"], full = phantom("ct", seed)
        labels[f"p{seed}"] = full.with_voxels(renumber(full.voxels, values))
    events = []
    source = core.pretrain(
        images=scans,
        labels=labels,
        modality="ct",
        out=tmp_path / "ct.safetensors",
        settings=SMALL_MODEL | {"steps": 400},
        listener=events.append,
    )
    (table,) = (event for event in events if isinstance(event, CaseTable))
    assert table.cases["p1"][1] == table.cases["p2"][0] == "unknown"
    result = core.adapt(
        model=source.model,
        images=[phantom("mr", seed)[0] for seed in (3, 4)],
        modality="mr",
        out=tmp_path / "mr.safetensors",
        settings={"steps": 100, "rounds": 2},
    )
    scan, true = phantom("mr", 5)
    (case,) = core.segment(model=result.model, images=scan, translated=True).cases.values()
    assert dice(case.labels.voxels == 7, true.voxels == 1) > 0.85
    assert dice(case.labels.voxels == 1000, true.voxels == 4) > 0.75
    assert 60 < np.median(case.translated.voxels[true.voxels == 1]) < 170  # Liver, in HU.


def test_true_labels_for_one_case_teach_an_adapted_model_again(adapted, tmp_path):
    scan, true = phantom("ct", 5)
    # This site counts only the top of the liver, which no pseudo-label would.
    top = (true.voxels == 1) & (np.arange(60) >= 38)[:, None, None]
    result = core.adapt(
        model=adapted.model,
        images={"corrected": scan},
        labels={"corrected": true.with_voxels(true.voxels * (top | (true.voxels != 1)))},
        modality="ct",
        out=tmp_path / "again.safetensors",
        settings={"steps": 120, "rounds": 1, "learning_rate": 4e-3, "removal": 0.12},
    )
    before, after = (
        dice(core.segment(model=model, images=scan).cases["case_1"].labels.voxels == 1, top)
        for model in (adapted.model, result.model)
    )
    assert after > before + 0.05
    assert [record.labelled_cases for record in result.description.lineage] == [4, 0, 1]


def test_harmful_adaptation_keeps_the_source_weights_and_says_so(pretrained, tmp_path):
    scan, events = phantom("ct", 5)[0], []
    result = core.adapt(
        model=pretrained.model,
        images=scan,
        modality="ct",
        out=tmp_path / "model.safetensors",
        settings={"steps": 10, "rounds": 1, "learning_rate": 5, "pseudo_label_weight": 0},
        listener=events.append,
    )
    assert any(isinstance(e, Notice) and "Kept the source weights" in e.text for e in events)
    assert "Kept the source weights" in result.report.read_text()
    source, kept = (
        core.segment(model=model, images=scan, modality="ct").cases["case_1"].labels.voxels
        for model in (pretrained.model, result.model)
    )
    assert np.array_equal(source, kept)


def test_minutes_become_stored_steps_that_reproduce_the_run(tmp_path):
    scan, labels = phantom("mr", 1)
    common = {"images": scan, "labels": labels, "modality": "mr", "device": "cpu"}
    timed = core.pretrain(
        **common, out=tmp_path / "a.safetensors", minutes=0.02, settings=SMALL_MODEL
    )
    settings = timed.description.lineage[0].settings
    again = core.pretrain(**common, out=tmp_path / "b.safetensors", settings=settings)
    assert again.model.read_bytes() == timed.model.read_bytes()


def test_every_problem_is_listed_at_once_and_nothing_is_written(phantoms, tmp_path):
    shutil.copytree(phantoms / "mr", root := tmp_path / "mr")
    (root / "images" / "case_1.nii.gz").write_bytes(b"")
    (root / "labels" / "case_2.nii.gz").rename(root / "labels" / "case_9.nii.gz")
    labels = phantom("mr", 3)[1]
    write(root / "labels" / "case_3.nii.gz", replace(labels, affine=labels.affine * [1, 1, 2, 1]))
    with pytest.raises(core.InputError) as refusal:
        core.pretrain(
            images=root / "images",
            labels=root / "labels",
            val_images=root / "nowhere",
            val_labels=root / "labels",
            modality="mr",
            out=tmp_path / "out" / "model.pt",
            settings={"stepz": 1, "batch_size": "many"},
        )
    causes = [
        "no setting 'stepz'",
        "batch_size=many",
        "case_9.nii.gz matches no scan",
        "case_1.nii.gz is cut short",
        "case_2.nii.gz has no labels",
        "case_3.nii.gz is not in the same place",
        "nowhere does not exist",
        "end it with .safetensors",
    ]
    assert all(cause in found for cause, found in zip(causes, refusal.value.problems, strict=True))
    assert not (tmp_path / "out").exists()


def test_a_finished_model_needs_overwrite_and_an_input_is_never_replaced(tmp_path):
    scan, labels = phantom("mr", 1)
    options = {"images": scan, "modality": "mr", "out": tmp_path / "model.safetensors"}
    first = core.pretrain(**options, labels=labels, settings=BRIEF).model.read_bytes()
    with pytest.raises(core.InputError, match="--overwrite"):
        core.pretrain(**options, labels=labels, settings=BRIEF, seed=1)
    with pytest.raises(core.InputError, match="one of this run's inputs"):
        core.adapt(**options, model=options["out"], overwrite=True)
    assert options["out"].read_bytes() == first
    core.pretrain(**options, labels=labels, settings=BRIEF, seed=1, overwrite=True)
    assert options["out"].read_bytes() != first


def test_label_values_that_the_model_does_not_know_are_refused(pretrained, tmp_path):
    scan, labels = phantom("ct", 1)
    with pytest.raises(core.InputError, match=r"does not know \(6, 8\)"):
        core.adapt(
            model=pretrained.model,
            images=scan,
            labels=labels.with_voxels(labels.voxels * 2),
            modality="ct",
            out=tmp_path / "model.safetensors",
        )


def test_labels_that_are_numbered_differently_from_the_model_are_refused(adapted, tmp_path):
    scan, labels = phantom("ct", 1)
    with pytest.raises(core.InputError, match="4 lies on liver, 1 lies on spleen"):
        core.adapt(
            model=adapted.model,
            images=scan,
            labels=labels.with_voxels(renumber(labels.voxels, {1: 4, 2: 2, 3: 3, 4: 1})),
            modality="ct",
            out=tmp_path / "model.safetensors",
        )


def test_the_demo_replaces_its_own_models_but_not_the_users(tmp_path):
    scan, labels = phantom("mr", 1)
    own = tmp_path / "source.safetensors"
    core.pretrain(images=scan, labels=labels, modality="mr", out=own, settings=BRIEF)
    with pytest.raises(core.InputError, match=r"source\.safetensors exists"):
        core.demo(out=tmp_path)
    core.demo(out=tmp_path, minutes=0.01, overwrite=True)
    assert core.demo(out=tmp_path, minutes=0.01).report.exists()
