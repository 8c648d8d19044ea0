import json
import shutil
import subprocess
import sys

import pytest

from SegmentationCore.cli import main


@pytest.fixture
def segadapt(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["segadapt", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_the_whole_workflow(segadapt, phantoms, tmp_path, monkeypatch):
    shutil.copytree(phantoms, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    commands = {
        "pretrain --images mr/images --labels mr/labels --modality mr --out a.safetensors"
        " --names liver,[red]rk,lk,spleen --set steps=2 --set widths=8,8 --set window=32,48"
        " --set pixel_spacing=8": "[red]rk",
        "adapt --model a.safetensors --images ct/images --modality ct --out b.safetensors"
        " --set steps=2 --set rounds=1": "Report: b.html",
        "segment --model b.safetensors --images ct/images --out found --format seg.nrrd": "case_5",
        "evaluate --predictions found --labels ct/labels --against ct/labels": "Wilcoxon",
        "info b.safetensors": "Adapted on 2 CT scans",
    }
    for command, expected in commands.items():
        status, output = segadapt(*command.split())
        assert (status, expected in output) == (0, True), output
    described = json.loads(segadapt("info", "b.safetensors", "--json")[1])
    assert described["networks"]["target_encoder"]["widths"] == [8, 8]


def test_a_shipped_study_says_where_it_looks_for_its_data(segadapt, tmp_path):
    status, output = segadapt("study", "abdomen-paper", "--data", tmp_path, "--out", tmp_path)
    assert (status, f"{tmp_path / 'imagesTr'} does not exist" in output) == (2, True)


def test_exit_status_tells_refusal_from_partial_failure(segadapt, adapted, phantoms, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    (scans / "empty.nii").touch()
    command = ["segment", "--model", adapted.model, "--images", scans, "--out", tmp_path / "out"]
    status, output = segadapt(*command)
    assert (status, output.count("\n")) == (2, 1)
    assert not (tmp_path / "out").exists()
    shutil.copy(phantoms / "ct" / "images" / "case_5.nii.gz", scans)
    assert segadapt(*command)[0] == 3


def test_importing_and_refusing_need_no_torch(phantoms, tmp_path):
    program = """
import sys, SegmentationCore as core
try:
    core.adapt(model="missing", images=sys.argv[1], modality="ct", out="m.safetensors")
except core.InputError:
    print([name for name in ("torch", "typer", "rich") if name in sys.modules])
"""
    command = [sys.executable, "-c", program, phantoms / "ct" / "images"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == "[]"
