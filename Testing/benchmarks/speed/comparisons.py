"""SegAdapt beside its peers. Each function gives rows of work, peer, ours, theirs and ratio."""

import json
import sys
from functools import partial

import numpy as np
import torch

import SegmentationCore as core
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.sources import find_sources
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.presets import PRESETS
from SegmentationCore.settings import PretrainSettings
from Testing.benchmarks.abdomen import NAMES
from Testing.benchmarks.speed import inputs
from Testing.benchmarks.speed.inputs import ABDOMEN
from Testing.benchmarks.speed.timing import helper, in_turns, peer, sample_rates, segadapt, timed

MODEL = STARTERS["abdomen-mr"]
GOAL_DICE, PATIENCE = 0.85, 10
STEPS_TRIED = (200, 300, 450, 700, 1000, 1500)


def row(work, beside, ours, theirs):
    return [work, beside, str(ours), str(theirs), f"{theirs.seconds / ours.seconds:.2f}"]


def rate_row(work, beside, own, other):
    return [work, beside, f"{own:.0f} samples/s", f"{other:.0f} samples/s", f"{own / other:.2f}"]


def segment_ct(images, options):
    out = options.scratch / "ours"
    command = segadapt("segment", model=MODEL, images=images, modality="ct", device="cpu", out=out)
    return partial(timed, *command, fresh=out)


def monai(options):
    scan, ways = inputs.ct(options.inputs / "ct0.nii.gz", 0, 200), ("probabilities", "labels")
    command = [*peer("monai_segment", options), MODEL, scan]
    ours, *others = in_turns(
        segment_ct(scan, options), *(partial(timed, *command, options.scratch / w, w) for w in ways)
    )
    for way, theirs in zip(ways, others, strict=True):
        own, other = (
            find_sources(options.scratch / n / scan.name)[0].load() for n in ("ours", way)
        )
        # Without any clean-up, MONAI also keeps stray pieces, so only our voxels are compared.
        agreement = np.mean((own.voxels == other.voxels)[own.voxels > 0])
        assert agreement > 0.9, f"MONAI did other work: only {agreement:.0%} of voxels agree."
        yield row("Segment a CT", f"MONAI, resampling {way}", ours, theirs)


def prepared_nnunet(options):
    command = [*peer("nnunet", options), options.inputs / "nnunet"]
    inputs.kept(lambda _: timed(*command, "prepare", ABDOMEN))(options.inputs / "nnunet")
    return command


def nnunet(options):
    scan, command = inputs.ct(options.inputs / "ct0.nii.gz", 0, 200), prepared_nnunet(options)
    timed(*command, "train", 0)
    theirs = partial(timed, *command, "segment", options.scratch / "nnunet", scan)
    yield row("Segment a CT", "nnU-Net 2D", *in_turns(segment_ct(scan, options), theirs, rounds=1))


def batch(options):
    scans, grid = inputs.batch(options.inputs / "batch50", 50), core.info(MODEL).stages[0].grid
    shapes, by_content = {}, {}
    for source in find_sources(scans):
        if (content := source.path.stat().st_ino) not in by_content:
            by_content[content] = working_grid(source.load(), "ct", grid).volume.shape
        shapes[source.path.name] = by_content[content]
    (listed := options.scratch / "shapes.json").write_text(json.dumps(shapes))
    out = options.scratch / "floor"
    floors = [partial(timed, *helper("floor"), scans, out, listed, n, fresh=out) for n in (1, 2)]
    ours, one, two = in_turns(segment_ct(scans, options), *floors, rounds=2)
    yield row("Segment 50 CTs", "Only isal and the network", ours, one)
    yield row("Segment 50 CTs", "The same, two cases at once", ours, two)


def training(options):
    slices, precision = inputs.mri_slices(options.inputs / "mri.pt"), options.precision

    def ours(networks, loop):
        return [*helper("steps"), slices, networks, loop, "fast", "cpu", precision]

    def theirs(set_up):
        return [*peer("monai_train", options), slices, set_up, precision]

    unet, usual, tuned, unet_floor, whole, floor = sample_rates(
        ours("unet", "trainer"),
        theirs("usual"),
        theirs("tuned"),
        ours("unet", "bare"),
        ours("all", "trainer"),
        ours("all", "bare"),
        steps=15,
        turns=12,
    )
    for work, beside, own, other in (
        ("Train the U-Net", "MONAI, cached", unet, usual),
        ("Train the U-Net", "MONAI, with our precision and layout", unet, tuned),
        ("Train the U-Net", "Only forward and backward", unet, unet_floor),
        ("Pre-train all networks", "Only forward and backward", whole, floor),
    ):
        yield rate_row(work, beside, own, other)


def gpu(options):
    """Has no rows without a CUDA GPU."""
    for preset in PRESETS[PretrainSettings] if torch.cuda.is_available() else ():
        given = [*helper("steps"), inputs.mri_slices(options.inputs / "mri.pt"), "all"]
        loops = ([*given, loop, preset, "cuda", "auto"] for loop in ("trainer", "bare"))
        own, other = sample_rates(*loops, steps=100, turns=2)
        work = f"Pre-train `{preset}` on {torch.cuda.get_device_name()}"
        yield rate_row(work, "Only forward and backward, with no graph", own, other)


def learning(options):
    """Ours is the shortest of several budgets that is enough. Theirs leaves out preprocessing."""
    train, val = ABDOMEN / "mri_train", ABDOMEN / "mri_val"
    for steps in STEPS_TRIED:
        model = options.scratch / f"{steps}.safetensors"
        given = {"images": train / "images", "labels": train / "labels", "names": ",".join(NAMES)}
        given |= {"modality": "mr", "device": "cpu", "set": f"steps={steps}"}
        ours = timed(*segadapt("pretrain", **given, out=model))
        found = core.segment(model=model, images=val / "images", out=model.with_suffix(""))
        reached = core.evaluate(predictions=found.report.parent, labels=val / "labels").mean.dice
        if reached >= GOAL_DICE:
            break
    else:
        sys.exit(f"SegAdapt reached only {100 * reached:.1f} Dice.")
    command, out = prepared_nnunet(options), options.scratch / "nnunet"
    theirs = timed(*command, "train", PATIENCE * ours.seconds)
    timed(*command, "segment", out, *sorted((val / "images").iterdir()))
    dice = core.evaluate(predictions=out, labels=val / "labels").mean.dice
    yield [
        "Reach 85 Dice on `mri_val`",
        "nnU-Net 2D",
        f"{100 * reached:.1f} Dice after {ours.seconds:.0f} s ({steps} steps)",
        f"{100 * dice:.1f} Dice after {theirs.seconds:.0f} s ({theirs.said} steps)",
        f"{'Over' if dice < GOAL_DICE else 'At most'} {PATIENCE}",
    ]


def scores(options):
    for kind, count in (("labels", 4), ("labels_13_organs", 13)):
        folder = inputs.label_pair(options.inputs / kind, kind)
        predicted, true = (folder / name / "case.nii.gz" for name in ("predicted", "true"))
        own, other = (options.scratch / f"{name}{count}.json" for name in ("ours", "mikan"))
        ours, theirs = in_turns(
            partial(timed, *segadapt("evaluate", predictions=predicted, labels=true, json=own)),
            partial(timed, *peer("mikan_scores", options), predicted, true, count, other),
        )
        for mine, mikans in zip(
            json.loads(own.read_text())["labels"].values(),
            json.loads(other.read_text()).values(),
            strict=True,
        ):
            # Distances differ where an organ is cut off: mikan-rs leaves the cut out, unlike MONAI.
            assert np.isclose(mine["dice"], mikans["dice"])
        yield row(f"Score {count} organs", "mikan-rs", ours, theirs)


def start(options):
    missing = segadapt("segment", model=MODEL, images="missing.nii", out=options.scratch / "none")
    importing, helping, refusing = in_turns(
        partial(timed, sys.executable, "-c", "import torch"),
        partial(timed, *segadapt("--help")),
        partial(timed, *missing, status=2),
        rounds=5,
    )
    yield row("`--help`", "Importing torch", helping, importing)
    yield row("Refuse a missing file", "Importing torch", refusing, importing)
