"""MRI to CT on real scans: `./run benchmark`. Needs Linux or macOS.

Training runs through the command line, as whole processes, and is cached by its settings and seed.
Delete the results folder after changing code that trains.
"""

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np

import SegmentationCore as core
from SegmentationCore.images.sources import find_sources
from SegmentationCore.settings import AdaptSettings, PretrainSettings, resolve
from Testing.helpers import DATA, ORIENTATIONS

NAMES = ["liver", "right_kidney", "left_kidney", "spleen"]
ABDOMEN = DATA / "abdomen"
MAXRSS_PER_GIB = 2**30 if sys.platform == "darwin" else 2**20


def train(verb, arguments, overrides, *, seed, results):
    """The model's path, and the minutes and GiB that making it took."""
    kind = PretrainSettings if verb == "pretrain" else AdaptSettings
    settings = resolve(kind, "fast", dict(item.split("=", 1) for item in overrides))
    start = Path(arguments.get("model", "")).name
    key = hashlib.sha256(msgspec.json.encode([settings, start])).hexdigest()[:10]
    model = results / f"{verb}-seed{seed}-{key}.safetensors"
    record = model.with_suffix(".json")
    if not record.exists():
        options = {**arguments, "out": model, "seed": seed, "preset": "fast", "device": "cpu"}
        command = [sys.executable, "-m", "SegmentationCore", verb, "--overwrite"]
        command += [f"--{name}={value}" for name, value in options.items()]
        command += [f"--set={item}" for item in overrides]
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            sys.exit(f"{verb} failed")
        minutes = (time.perf_counter() - started) / 60
        record.write_text(json.dumps([minutes, usage.ru_maxrss / MAXRSS_PER_GIB]))
    return model, *json.loads(record.read_text())


def score(model, folder, modality):
    out = model.with_suffix("") / folder
    core.segment(model=model, images=ABDOMEN / folder / "images", modality=modality, out=out)
    return core.evaluate(
        predictions=out, labels=ABDOMEN / folder / "labels", json=out / "scores.json"
    )


def check_full_range_ct(model):
    """Dice against another tool's labels, and in how many axis orders the labels are the same."""
    folder = DATA / "awkward" / "ct_full_range"
    scan = find_sources(folder / "image.nii.gz")[0].load()
    turned = [orientation.reorient(scan) for orientation in ORIENTATIONS]
    labels = [case.labels for case in core.segment(model=model, images=turned).cases.values()]
    same = sum(
        np.array_equal(orientation.undo(each.voxels), labels[0].voxels)
        for orientation, each in zip(ORIENTATIONS, labels, strict=True)
    )
    agreement = core.evaluate(
        predictions=labels[0],
        labels=folder / "model_labels.nii.gz",
        label_map={5: "liver", 2: "right_kidney", 3: "left_kidney", 1: "spleen"},
    )
    return 100 * agreement.mean.dice, same


def measure(seed, options):
    common = {"seed": seed, "results": options.results}
    mri = {name: ABDOMEN / "mri_train" / name for name in ("images", "labels")}
    source, source_minutes, source_gib = train(
        "pretrain",
        {**mri, "modality": "mr", "names": ",".join(NAMES)},
        options.pretrain_set,
        **common,
    )
    adapted, minutes, gib = train(
        "adapt",
        {"model": source, "images": ABDOMEN / "ct_adapt" / "images", "modality": "ct"},
        options.adapt_set,
        **common,
    )
    before, after = (score(model, "ct_test", "ct") for model in (source, adapted))
    agreement, same = check_full_range_ct(adapted)
    return {
        "Pre-training, min": source_minutes,
        "Adaptation, min": minutes,
        "Peak memory, GiB": max(source_gib, gib),
        "`mri_val` Dice, source model": 100 * score(source, "mri_val", "mr").mean.dice,
        "`ct_test` Dice, source model": 100 * before.mean.dice,
        "`ct_test` Dice, adapted": 100 * after.mean.dice,
        "Gain from adaptation": 100 * (after.mean.dice - before.mean.dice),
        **{f"Dice, {name}": 100 * after.labels[name].dice for name in NAMES},
        "ASSD, source model, mm": before.mean.assd,
        "ASSD, mm": after.mean.assd,
        "HD95, mm": after.mean.hd95,
        "Surface Dice (2 mm)": 100 * after.mean.nsd,
        "Missed organs": after.undefined_distances,
        "`ct_full_range` Dice against another model": agreement,
        "`ct_full_range` axis orders with equal labels, of 48": same,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--pretrain-set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--adapt-set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--results", type=Path, default=Path("benchmark-results"))
    options = parser.parse_args()
    if not ABDOMEN.is_dir():
        sys.exit(f"{ABDOMEN} does not exist: set SEGADAPT_DATA to the folder that holds it.")

    runs = [measure(seed, options) for seed in options.seeds]
    print("| |", *(f"Seed {seed} |" for seed in options.seeds), "Mean |")
    print("|---|" + "--:|" * (len(runs) + 1))
    for name in runs[0]:
        values = [run[name] for run in runs]
        digits = 0 if isinstance(values[0], int) else 2 if name.endswith(("mm", "GiB")) else 1
        print(f"| {name} |", *(f"{v:.{digits}f} |" for v in [*values, statistics.fmean(values)]))


if __name__ == "__main__":
    main()
