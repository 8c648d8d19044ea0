"""Pre-train on labelled MRI, adapt to unlabelled CT and segment it, in Slicer without a window.

Slicer --no-main-window --python-script mri_to_ct.py MRI MRI_LABELS CT OUT --names liver,...
"""

import argparse
from pathlib import Path

from SegAdaptLib.headless import exit_after, print_progress
from SFDASegmentation import SFDASegmentationLogic


def main() -> object:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("mri", "mri_labels", "ct", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--names", help="of the label values, in rising order")
    parser.add_argument("--minutes", type=float, help="for each of the two trainings")
    given, logic = parser.parse_args(), SFDASegmentationLogic()

    source = logic.pretrain(
        images=given.mri,
        labels=given.mri_labels,
        names=given.names,
        modality="mr",
        minutes=given.minutes,
        out=given.out / "mri.safetensors",
    ).wait(print_progress)
    adapted = logic.adapt(
        model=source.model,
        images=given.ct,
        modality="ct",
        minutes=given.minutes,
        out=given.out / "ct.safetensors",
    ).wait(print_progress)
    job = logic.segment(model=adapted.model, images=given.ct, out=given.out / "results")
    result = job.wait(print_progress)
    print(f"Report: {result.report}")
    return result


exit_after(main)
