"""MRI to CT on real scans: `./run benchmark abdomen`."""

import statistics

import numpy as np

import SegmentationCore as core
from SegmentationCore.images.sources import find_sources
from Testing.benchmarks.harness import parser, print_table, train
from Testing.helpers import DATA, ORIENTATIONS

NAMES = ["liver", "right_kidney", "left_kidney", "spleen"]
ABDOMEN = DATA / "abdomen"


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


def size_error(scores, name):
    """In per cent of the true volume, and negative where the prediction is too small."""
    cases = [case[name] for case in scores.cases.values()]
    return 100 * statistics.fmean(case.predicted_size / case.true_size - 1 for case in cases)


def source_model(seed, options):
    mri = {name: ABDOMEN / "mri_train" / name for name in ("images", "labels")}
    arguments = {**mri, "modality": "mr", "names": ",".join(NAMES)}
    return train("pretrain", "mri", arguments, seed, options)


def adapted_model(seed, options):
    source, images = source_model(seed, options)[0], ABDOMEN / "ct_adapt" / "images"
    return train(
        "adapt", "ct", {"model": source, "images": images, "modality": "ct"}, seed, options
    )


def measure(seed, options):
    source, source_minutes, source_gib = source_model(seed, options)
    adapted, minutes, gib = adapted_model(seed, options)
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
        **{f"Volume error, {name}, %": size_error(after, name) for name in NAMES},
        "ASSD, source model, mm": before.mean.assd,
        "ASSD, mm": after.mean.assd,
        "HD95, mm": after.mean.hd95,
        "Surface Dice (2 mm)": 100 * after.mean.nsd,
        "Missed organs": after.undefined_distances,
        "`ct_full_range` Dice against another model": agreement,
        "`ct_full_range` axis orders with equal labels, of 48": same,
    }


if __name__ == "__main__":
    options = parser(__doc__, seeds=[0, 1]).parse_args()
    print_table("MRI to CT", {seed: measure(seed, options) for seed in options.seeds})
