"""Redraws the tutorials' pictures: `python -m Testing.extension.pictures`."""

import contextlib
import re
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image as Picture
from PIL import ImageQt

from Testing import slicer_host
from Testing.helpers import ROOT, write

slicer_host.start()

import slicer  # noqa: E402

from SegmentationCore.images.echo_phantoms import echo_phantom, simulated_gaze  # noqa: E402
from SegmentationCore.images.phantoms import phantom  # noqa: E402
from Testing.slicer_host.rendering import render_slice  # noqa: E402
from Testing.slicer_host.user import User  # noqa: E402


def save(name, user, *views):
    for _ in range(5):
        slicer.app.processEvents()
        user.window.resize(width := user.window.width(), user.window.heightForWidth(width))
    panel = ImageQt.fromqpixmap(user.window.grab()).convert("RGB")
    slices = [render_slice(view) for view in views]
    side = Picture.fromarray(np.concatenate(slices)) if views else Picture.new("RGB", (0, 0))
    page = Picture.new("RGB", (panel.width + side.width, max(panel.height, side.height)))
    page.paste(panel.getpixel((0, 0)), (0, 0, panel.width, page.height))
    page.paste(panel)
    page.paste(side, (panel.width, (page.height - side.height) // 2))
    (folder := ROOT / "docs" / "pictures").mkdir(exist_ok=True)
    page.quantize(dither=Picture.Dither.NONE).save(folder / f"{name}.png", optimize=True)


def volumes(user):
    user.press("Load sample data")
    user.press("Apply")
    save("segment", user, "Red", "Yellow")
    slicer.mrmlScene.Clear(0)
    for patient in range(1, 5):
        write(Path(f"ct/phantom_{patient}.nii.gz"), phantom("ct", patient)[0])
    user.open("Worklist")
    user.fill({"Scans": "ct", "Results": "results"})
    user.press("Segment folder")
    user.press("Next")
    save("worklist", user, "Red")
    user.open("Adapt")
    user.fill({"Cases from": "A folder", "Scans": "ct", "Save model as": "our-ct"})
    user.press("Adapt", wait=False)
    user.wait_until(lambda: re.match(r"Training: \d{3}", user.named("stage").text()))
    save("adapt", user)


def echo(user):
    user.press("Load sample data")
    user.press("Apply")
    save("echo", user, "Red")
    for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
        node.SetDisplayVisibility(False)
    wall = echo_phantom("source", 1)[1].voxels == 2
    rows = [f"Phantom,{x:.1f},{y:.1f}\n" for x, y in simulated_gaze(wall, 0, samples=300)]
    Path("simulated_gaze.csv").write_text("image,x,y\n" + "".join(rows))
    user.open("Gaze")
    user.fill({"Export": "simulated_gaze.csv", "Heatmap folder": "heatmaps"})
    user.press("Import gaze")
    save("gaze", user, "Red")


if __name__ == "__main__":
    for name, draw in (("GazeEchoAdapt", echo), ("SFDASegmentation", volumes)):
        module = slicer_host.load_modules(ROOT / name)[name]
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            draw(user := User(module))
            user.close()
            slicer.mrmlScene.Clear(0)
