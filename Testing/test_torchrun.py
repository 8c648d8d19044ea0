"""Two local processes on gloo, against one."""

import csv
import subprocess
import sys

import pytest
import torch

import SegmentationCore as core
from Testing.helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="torchrun is tested on Linux")


def torchrun(*arguments):
    command = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    done = subprocess.run(
        [*command, "-m", *map(str, arguments)],
        cwd=ROOT,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_gradients_are_the_mean_of_both_shares_and_the_models_stay_equal(tmp_path):
    torchrun("Testing.training.two_processes", tmp_path)
    first, second = (torch.load(tmp_path / str(rank)) for rank in (0, 1))
    assert not torch.allclose(first["alone"], second["alone"], atol=1e-3)
    torch.testing.assert_close(first["together"], (first["alone"] + second["alone"]) / 2)
    assert torch.equal(first["model"], second["model"])
    assert (first["share"], second["share"]) == (["a", "c"], ["b"])
    assert first["done by"] == second["done by"] == [("a", 0), ("b", 1), ("c", 0)]


def test_adapting_gives_what_one_process_does(pretrained, phantoms, tmp_path):
    images, settings = phantoms / "ct" / "images", {"steps": 8, "rounds": 2, "keep": "last"}
    common = {"model": pretrained.model, "images": images, "modality": "ct", "device": "cpu"}
    alone = core.adapt(**common, settings=settings, out=tmp_path / "one.safetensors")
    flags = [f"--{key}={value}" for key, value in common.items()]
    flags += [f"--set={key}={value}" for key, value in settings.items()]
    output = torchrun("SegmentationCore", "adapt", *flags, "--out", tmp_path / "two.safetensors")
    assert output.count("2 processes take batches of 4 each") == output.count("Report: ") == 1
    ours, theirs = (
        core.info(model).lineage[-1].round_scores
        for model in (tmp_path / "two.safetensors", alone.model)
    )
    assert ours[0] == pytest.approx(theirs[0], abs=1e-5)
    assert ours == pytest.approx(theirs, abs=0.05)
    assert ours[-1] != ours[0]
    assert core.info(tmp_path / "two.safetensors").lineage[-1].settings["batch_size"] == 8


def test_segmenting_gives_what_one_process_does(pretrained, phantoms, tmp_path):
    images = phantoms / "mr" / "images"
    alone = core.segment(model=pretrained.model, images=images, out=tmp_path / "one")
    flags = [f"--model={pretrained.model}", f"--images={images}", f"--out={tmp_path / 'two'}"]
    assert torchrun("SegmentationCore", "segment", *flags).count("Report: ") == 1
    for case in alone.cases.values():
        assert (tmp_path / "two" / case.path.name).read_bytes() == case.path.read_bytes()
    with (tmp_path / "two" / "cases.csv").open() as table:
        assert [row["case"] for row in csv.DictReader(table)] == list(alone.cases)
