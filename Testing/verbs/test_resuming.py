import errno
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.torch
import torch

import SegmentationCore as core
from SegmentationCore import outputs
from SegmentationCore.events import Notice, Progress
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.models.model import Model
from SegmentationCore.networks.encoder import Encoder
from SegmentationCore.recipes.pretraining import Pretraining
from SegmentationCore.training import checkpoint, loop
from Testing.helpers import SMALL_MODEL, write, write_series

TINY = SMALL_MODEL | {"widths": (8, 8), "pixel_spacing": 10.0, "window": (32, 32), "batch_size": 2}


@pytest.fixture(autouse=True)
def _checkpoint_often(monkeypatch):
    monkeypatch.setattr(checkpoint, "_EVERY_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_SHARE_OF_TIME", 1e9)
    monkeypatch.setattr(loop, "_REPORT_EVERY", 3)


def pretraining(steps, **options):
    scan, labels = phantom("mr", 1)
    common = {"images": scan, "labels": labels, "modality": "mr", "device": "cpu"}
    return common | {"settings": TINY | {"steps": steps}} | options


def stop_after(count):
    events = iter(range(count))

    def listen(event):
        if isinstance(event, Progress) and next(events, None) is None:
            raise KeyboardInterrupt

    return listen


@pytest.mark.parametrize("kind", ["pretrain", "adapt", "echo"])
def test_stopped_at_random_points_it_ends_with_the_same_weights(kind, request, tmp_path):
    verb, options = core.pretrain, pretraining(30)
    if kind != "pretrain":
        settings = {"steps": 30, "rounds": 3, "batch_size": 2, "keep": "last"}
        verb, options = core.adapt, {"settings": settings, "device": "cpu"}
        source = request.getfixturevalue("pretrained" if kind == "adapt" else "echo_teacher")
        options |= {"model": source.model, "images": phantom("ct", 5)[0], "modality": "ct"}
    if kind == "echo":
        frame, labels = echo_phantom("target", 1)
        np.save(gaze := tmp_path / "a.npy", labels.voxels == 2)
        options |= {"images": {"a": frame}, "gaze": gaze, "modality": "echo"}
        settings |= {"gaze_alignment_weight": 1, "calibrate_gaze": False}
    unbroken = verb(**options, out=tmp_path / "unbroken.safetensors")

    out, random, stops = tmp_path / "broken.safetensors", np.random.default_rng(0), 0
    while not out.exists():
        try:
            verb(**options, out=out, listener=stop_after(random.integers(5, 24)))
        except KeyboardInterrupt:
            stops += 1
            assert stops < 50
    assert stops > 1
    assert out.read_bytes() == unbroken.model.read_bytes()
    assert not list(tmp_path.rglob("*.checkpoint"))


def test_a_killed_command_resumes_and_a_second_one_is_refused_meanwhile(phantoms, tmp_path):
    out, scan = tmp_path / "model.safetensors", "case_1.nii.gz"
    options = {part: phantoms / "mr" / part / scan for part in ("images", "labels")}
    options |= {"modality": "mr", "device": "cpu"}
    settings = TINY | {"steps": 150}
    command = [sys.executable, "-m", "SegmentationCore", "pretrain", f"--out={out}"]
    command += [f"--{name}={value}" for name, value in options.items()]
    command += [f"--set={k}={str(v).strip('()').replace(' ', '')}" for k, v in settings.items()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        while first.poll() is None and not list(tmp_path.rglob("*.checkpoint")):
            time.sleep(0.01)
        with pytest.raises(core.InputError, match="another run"):
            core.pretrain(**options, out=out, settings=settings)
        first.kill()
    assert "Resuming from step 20 of 150" in subprocess.check_output(command, text=True)
    unbroken = core.pretrain(**options, out=tmp_path / "unbroken.safetensors", settings=settings)
    assert out.read_bytes() == unbroken.model.read_bytes()


def test_other_scans_do_not_resume_a_checkpoint(tmp_path):
    out, events = tmp_path / "model.safetensors", []
    with pytest.raises(KeyboardInterrupt):
        core.pretrain(**pretraining(9), out=out, listener=stop_after(12))
    scan, labels = phantom("mr", 2)
    core.pretrain(**pretraining(9, images=scan, labels=labels), out=out, listener=events.append)
    assert any(isinstance(event, Notice) and "starting anew" in event.text for event in events)
    assert Progress("Training", 1, 9) in events


def test_a_loss_that_is_not_a_number_leaves_the_last_good_weights(tmp_path, monkeypatch):
    sound, steps = Pretraining.inputs, iter(range(7))
    monkeypatch.setattr(
        Pretraining, "inputs", lambda *given: sound(*given) + 0 * next(steps, torch.nan)
    )
    with pytest.raises(core.TrainingError, match="weights of step 6 are in"):
        core.pretrain(**pretraining(12), out=tmp_path / "model.safetensors")
    (rescued,) = tmp_path.glob("*.safetensors")
    assert "last-good" in rescued.name
    assert core.segment(model=rescued, images=phantom("mr", 2)[0]).cases["case_1"].status == "ok"


def test_a_full_gpu_leads_to_smaller_batches(pretrained, tmp_path, monkeypatch):
    def labels():
        return (
            core.segment(model=pretrained.model, images=phantom("mr", 2)[0]).cases["case_1"].labels
        )

    def cramped(network, images):
        if len(images) > 2:
            raise torch.cuda.OutOfMemoryError
        return roomy(network, images)

    expected, roomy = labels(), Encoder.forward
    monkeypatch.setattr(Encoder, "forward", cramped)
    assert np.mean(labels().voxels == expected.voxels) > 0.9999
    options = pretraining(3, settings=TINY | {"steps": 3, "batch_size": 8})
    result = core.pretrain(**options, out=tmp_path / "model.safetensors")
    assert result.description.lineage[0].settings["batch_size"] == 2


@pytest.mark.parametrize("writes", range(3))
def test_a_full_disk_leaves_a_whole_file_that_a_rerun_may_replace(tmp_path, monkeypatch, writes):
    outputs.write_result(path := tmp_path / "result", b"old")
    room = iter(range(writes))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(OSError, match=r"could not be written \(No space"):
        outputs.write_result(path, b"new")
    assert path.read_bytes() == (b"new" if writes == 2 else b"old")
    assert outputs.is_own_result(path)
    assert not list(tmp_path.rglob("partial"))


def test_summaries_and_models_name_nobody_and_nothing_uses_the_network(tmp_path, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("used the network"))
    scan, labels = phantom("ct", 1)
    folder = write_series(
        tmp_path / "Secret_folder", scan, patient="Secret", PatientName="Secret^A"
    )
    result = core.pretrain(
        **pretraining(3, images=folder, modality="ct"),
        val_images=folder,
        val_labels=write(tmp_path / "Secret_folder.nii.gz", labels),
        out=tmp_path / "model.safetensors",
    )
    core.segment(model=result.model, images=folder, out=tmp_path / "out")
    summaries = [tmp_path / "model.summary.json", tmp_path / "out" / "summary.json"]
    uid = f"1.2.{int.from_bytes(b'Secret')}"
    for path in (result.model, *summaries):
        content = path.read_bytes()
        assert not any(text.encode() in content for text in ("Secret", tmp_path.name, uid, "data:"))
    assert json.loads(summaries[1].read_text())["cases"] == {"ok": 1}

    # Its tensors are those of a model that has seen no scan.
    blank = Model.untrained(result.description).networks.state_dict()
    stored = safetensors.torch.load_file(result.model)
    assert {k: v.shape for k, v in stored.items()} == {k: v.shape for k, v in blank.items()}
