"""Whether adaptation harms, on few scans and on unusual patients: `./run benchmark harm`."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

import SegmentationCore as core
from SegmentationCore.images.sources import find_sources
from Testing.benchmarks.abdomen import ABDOMEN, NAMES, adapted_model, score, source_model
from Testing.benchmarks.harness import linked, parser, print_table, train
from Testing.helpers import write

FAT_HU, FAT_NOISE_HU = -100, 12
# A six-year-old's trunk, against an adult's.
CHILD_SCALE = 0.65
REMOVED = ("right_kidney", "left_kidney", "spleen")
GIANT_SPLEEN = "btcv_0009"


def loaded(folder):
    return {source.name: source.load() for source in find_sources(folder)}


def painted_out(scan, labels, organ):
    """The organ, with its rim and whatever it encloses, becomes fat."""
    own = labels.voxels == NAMES.index(organ) + 1
    region = ndimage.binary_erosion(ndimage.binary_dilation(own, iterations=5), iterations=3)
    region = own | (region & (labels.voxels == 0))
    voxels = scan.voxels.astype(np.int16)
    voxels[region] = np.random.default_rng(0).normal(FAT_HU, FAT_NOISE_HU, region.sum())
    return scan.with_voxels(voxels)


def child_sized(image):
    return replace(image, affine=image.affine @ np.diag([CHILD_SCALE] * 3 + [1]))


def few_scans(seed, options):
    source = source_model(seed, options)[0]

    def change(adapted, folder, modality):
        before, after = (score(model, folder, modality).mean.dice for model in (source, adapted))
        return 100 * (after - before)

    def adapted(name, images, modality):
        arguments = {"model": source, "images": images, "modality": modality}
        return train("adapt", name, arguments, seed, options)[0]

    scans, changes = sorted((ABDOMEN / "ct_adapt" / "images").iterdir()), {}
    for count in (1, 3):
        images = linked(options.results / "inputs" / f"ct{count}", scans[:count])
        changes[f"{count} of `ct_adapt`"] = change(
            adapted(f"ct{count}", images, "ct"), "ct_test", "ct"
        )
    changes["All 12"] = change(adapted_model(seed, options)[0], "ct_test", "ct")
    like_source = adapted("like-source", ABDOMEN / "mri_val" / "images", "mr")
    return changes | {"`mri_val`, which is like the source": change(like_source, "mri_val", "mr")}


def adapted_on_unusual(seed, options):
    """A third of the scans are altered. The source model says where their organs are."""
    source, scans = source_model(seed, options)[0], loaded(ABDOMEN / "ct_adapt" / "images")
    child, *others = scans
    scans[child] = child_sized(scans[child])
    for name, organ in zip(others, REMOVED, strict=False):
        found = core.segment(model=source, images={name: scans[name]}, modality="ct").cases[name]
        scans[name] = painted_out(scans[name], found.labels, organ)
    folder = options.results / "inputs" / source.stem
    for name, scan in scans.items():
        write(folder / f"{name}.nii.gz", scan)
    arguments = {"model": source, "images": folder, "modality": "ct"}
    return train("adapt", "unusual", arguments, seed, options)[0]


def unusual_patients(model):
    scans, labels = (loaded(ABDOMEN / "ct_test" / part) for part in ("images", "labels"))

    def segment(images):
        return core.segment(model=model, images=images, modality="ct").cases

    def scores(images, true):
        found = {name: case.labels for name, case in segment(images).items()}
        return core.evaluate(predictions=found, labels=true)

    figures = {}
    for organ in REMOVED:
        cases = segment({name: painted_out(scans[name], labels[name], organ) for name in scans})
        sizes = [case.sizes[organ] for case in cases.values()]
        figures[f"Painted-out {organ}: empty in, of {len(sizes)}"] = sizes.count(0)
        figures[f"Painted-out {organ}: most found, mL"] = max(sizes)
    child = scores(*({n: child_sized(i) for n, i in each.items()} for each in (scans, labels)))
    ratios = [s.predicted_size / s.true_size for c in child.cases.values() for s in c.values()]
    giant = scores(*({GIANT_SPLEEN: each[GIANT_SPLEEN]} for each in (scans, labels)))
    spleen = giant.labels["spleen"]
    return figures | {
        "Child's size: Dice": 100 * child.mean.dice,
        "Child's size: median volume error, %": 100 * (float(np.median(ratios)) - 1),
        "Child's size: missed organs": child.undefined_distances,
        "Giant spleen: Dice": 100 * spleen.dice,
        "Giant spleen: volume error, %": 100 * (spleen.predicted_size / spleen.true_size - 1),
    }


if __name__ == "__main__":
    options = parser(__doc__, seeds=[0]).parse_args()
    for title, measure in (
        ("Change in Dice by adapting on", few_scans),
        ("Unusual patients", lambda *run: unusual_patients(adapted_on_unusual(*run))),
    ):
        print_table(title, {seed: measure(seed, options) for seed in options.seeds})
