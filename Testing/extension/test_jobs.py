import os
import subprocess
import sys
import tempfile
import time

import psutil
import pytest

from SegAdaptLib.errors import JobCancelled
from SegAdaptLib.headless import exit_after
from SegAdaptLib.jobs import remove_abandoned_folders
from SegAdaptLib.panels.wording import in_panel_words
from SegAdaptLib.worker import explained
from SegmentationCore.results import CaseResult, SegmentationResult
from Testing.helpers import ROOT


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Stands for the temporary folder."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def workers():
    return psutil.Process().children(recursive=True)


def test_cancel_a_killed_worker_and_a_refusal_leave_the_panel_working(
    open_panel, scratch, tmp_path
):
    user = open_panel("GazeEchoAdapt")
    user.press("Load sample data")
    user.open("Pre-train")
    user.fill({"Save model as": tmp_path / "models" / "m", "Minutes": "ten"})
    assert user.press("Pre-train") == '"Minutes" is not a number: correct it.'

    user.fill({"Minutes": "", "Device": "CPU"})
    user.press("Pre-train", wait=False)
    user.wait_until(lambda: user.named("preview").text() and "left" in user.named("stage").text())
    assert user.named("losses").isVisible()
    assert not user.button("Pre-train").isEnabled()
    assert user.press("Cancel") == "Cancelled."
    assert (workers(), list(scratch.iterdir())) == ([], [])

    user.press("Pre-train", wait=False)
    user.wait_until(lambda: len(workers()) == 2)
    workers()[1].kill()
    user.wait_until(lambda: user.message)
    assert "ended before it was done, most often for want of memory" in user.message

    user.fill({"Names": "only,two"})
    assert '"Names" has 2 names' in user.press("Pre-train")
    assert (workers(), list(scratch.iterdir()), [*tmp_path.glob("models/m*")]) == ([], [], [])


def test_closing_the_scene_ends_a_job(logic, scene, scratch):
    job = logic.segment(images=logic.load_sample()[0], model="abdomen-mr", modality="ct")
    assert list(scratch.iterdir())
    scene.Clear(0)
    assert (workers(), list(scratch.iterdir())) == ([], [])
    with pytest.raises(JobCancelled):
        job.wait()


def test_a_worker_clears_up_after_slicer_crashes(scratch, tmp_path):
    (script := tmp_path / "crash.py").write_text(
        """
import os, psutil
from GazeEchoAdapt import GazeEchoAdaptLogic
def crash(event):
    print(psutil.Process().children(recursive=True)[-1].pid, flush=True)
    os._exit(0)
logic = GazeEchoAdaptLogic()
volume, labels = logic.load_sample()
logic.pretrain(images=volume, labels=labels, out=__file__ + ".safetensors").wait(crash)
"""
    )
    command = ["-m", "Testing.slicer_host", "--python-script", script]
    command += ["--additional-module-paths", "GazeEchoAdapt"]
    pid, deadline = (
        int(subprocess.check_output([sys.executable, *command], cwd=ROOT)),
        time.time() + 30,
    )

    def is_running():
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    while is_running() and time.time() < deadline:
        time.sleep(0.05)
    assert (is_running(), list(scratch.glob("segadapt-*"))) == (False, [])


def test_only_folders_of_a_dead_slicer_are_removed(scratch):
    (dead := subprocess.Popen([sys.executable, "-c", ""])).wait()
    for pid in (dead.pid, os.getpid()):
        (scratch / f"segadapt-job-{pid}-x").mkdir()
    remove_abandoned_folders()
    assert [folder.name for folder in scratch.iterdir()] == [f"segadapt-job-{os.getpid()}-x"]


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (RuntimeError("CUDA out of memory.\nTried"), "smaller batch_size"),
        (OSError(28, "No space left on device"), "No space left on device): check"),
        (KeyError("x"), "(KeyError: 'x'): please report it"),
    ],
)
def test_any_error_has_a_remedy(error, remedy):
    assert remedy in explained(error)


@pytest.mark.parametrize(
    ("main", "status"),
    [
        (lambda: None, 0),
        (lambda: SegmentationResult({"a": CaseResult("a", "failed")}, None), 3),
        (lambda: sys.exit(2), 2),
        (lambda: 1 / 0, 1),
    ],
)
def test_a_script_always_closes_slicer(monkeypatch, main, status):
    monkeypatch.setattr("slicer.util.exit", (statuses := []).append)
    exit_after(main)
    assert statuses == [status]


def test_messages_name_controls_and_leave_file_names_alone():
    text = "a--seed.nii looks like CT: pass --modality ct, or pass --overwrite."
    assert (
        in_panel_words(text)
        == 'a--seed.nii looks like CT: set "Modality" to CT, or tick "Overwrite".'
    )
