"""Pre-train on labelled echo, adapt to a site and segment its frames, in Slicer without a window.

Slicer --no-main-window --python-script echo_with_gaze.py FRAMES LABELS SITE OUT --gaze HEATMAPS
"""

import argparse
from pathlib import Path

from GazeEchoAdapt import GazeEchoAdaptLogic
from SegAdaptLib.headless import exit_after, print_progress


def main() -> object:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("frames", "labels", "site", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--gaze", type=Path, help="heatmaps, or a table of gaze, for the site")
    parser.add_argument("--minutes", type=float, help="for each of the two trainings")
    given, logic = parser.parse_args(), GazeEchoAdaptLogic()
    model, steps = given.out / "teacher.safetensors", {"minutes": given.minutes}

    logic.pretrain(images=given.frames, labels=given.labels, out=model, **steps).wait(
        print_progress
    )
    student = logic.adapt(
        model=model, images=given.site, gaze=given.gaze, out=model.with_stem("site"), **steps
    ).wait(print_progress)
    job = logic.segment(model=student.model, images=given.site, out=given.out / "results")
    result = job.wait(print_progress)
    print(f"Report: {result.report}")
    return result


exit_after(main)
