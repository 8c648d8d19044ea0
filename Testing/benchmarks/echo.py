"""Echo between views and between sites, with simulated gaze: `./run benchmark echo`."""

import statistics
from collections import defaultdict

import numpy as np
import pandas as pd
from PIL import Image as Picture

import SegmentationCore as core
from Testing.benchmarks.harness import linked, parser, print_table, train
from Testing.helpers import DATA

ECHO = DATA / "echo"
SOURCES = {"view": ["camus_2ch_source"], "site": ["camus_2ch_source", "camus_4ch_source"]}
FOLD_A = ("100000", "100001", "ES0001")
# What the simulated gaze already has.
JITTER_PX, STRAYS = 4, 0.15


def shuffled(gaze, sizes, random):
    """Each frame gets the gaze of one from another patient, scaled to its own size."""
    names = gaze.image.unique()
    parts = []
    for name in names:
        other = random.choice([each for each in names if recording(each) != recording(name)])
        part = gaze[gaze.image == other].assign(image=name)
        part[["x", "y"]] *= np.divide(sizes[name], sizes[other])
        parts.append(part)
    return pd.concat(parts)


def moved(gaze, by):
    return gaze.assign(x=gaze.x + by[..., 0], y=gaze.y + by[..., 1])


def twice_the_jitter(gaze, sizes, random):
    return moved(gaze, random.normal(0, JITTER_PX * np.sqrt(3), (len(gaze), 2)))


def more_strays(gaze, sizes, random):
    anywhere = random.random((len(gaze), 2)) * [sizes[name] for name in gaze.image]
    stray = random.random((len(gaze), 1)) < (0.4 - STRAYS) / (1 - STRAYS)
    return moved(gaze, stray * (anywhere - gaze[["x", "y"]].to_numpy()))


VARIANTS = {
    "No gaze": None,
    "Simulated gaze, shuffled": shuffled,
    "Simulated gaze": lambda gaze, sizes, random: gaze,
}
WORSE = {
    "Twice the jitter": twice_the_jitter,
    "40% strays": more_strays,
    "A quarter of the samples": lambda gaze, *_: gaze.groupby("image").head(10),
    "A constant 10 px offset": lambda gaze, *_: moved(gaze, np.array([8, 6])),
    "Only the left half of each frame's gaze": lambda gaze, *_: gaze[
        gaze.x < gaze.groupby("image").x.transform("median")
    ],
}


def recording(name):
    return name.removeprefix("hmc_").split("_")[0]


def folds(protocol):
    """The frames to adapt on, their gaze, and the frames to score."""
    if protocol == "view":
        adapt, test = (sorted(ECHO.glob(f"camus_4ch_{use}/images/*")) for use in ("adapt", "test"))
        return [(adapt, ECHO / "camus_4ch_adapt" / "simulated_gaze.csv", test)]
    frames, gaze = sorted(ECHO.glob("hmcqu/images/*")), ECHO / "hmcqu" / "simulated_gaze.csv"
    a = [frame for frame in frames if recording(frame.name) in FOLD_A]
    b = [frame for frame in frames if frame not in a]
    return [(a, gaze, b), (b, gaze, a)]


def wall_scores(model, frames):
    cases = core.segment(model=model, images=frames).cases
    scores = core.evaluate(
        predictions={name: case.labels for name, case in cases.items()},
        labels=[frame.parents[1] / "labels" / frame.name for frame in frames],
    )
    return {name: each["wall"] for name, each in scores.cases.items()}


def mean(scores, metric):
    """Over each recording's frames, and then over recordings."""
    by_recording = defaultdict(list)
    for name, score in scores.items():
        by_recording[recording(name)].append(getattr(score, metric))
    return float(np.mean([np.mean(np.array(each, float)) for each in by_recording.values()]))


def teacher(protocol, seed, options):
    folders = {
        part: linked(
            options.results / "inputs" / protocol / part,
            [file for source in SOURCES[protocol] for file in (ECHO / source / part).iterdir()],
        )
        for part in ("images", "labels")
    }
    arguments = {**folders, "modality": "echo", "names": "cavity,wall,atrium"}
    return train("pretrain", f"{protocol}-teacher", arguments, seed, options)


def adapted(protocol, variant, seed, options):
    """The wall's scores, and the minutes of one adaptation."""
    scores, times = {}, []
    for fold, (frames, table, test) in enumerate(folds(protocol)):
        inputs = options.results / "inputs" / f"{protocol}{fold}"
        name = f"{protocol}{fold}-{'-'.join(filter(str.isalnum, variant.replace(',', '').split()))}"
        arguments = {
            "model": teacher(protocol, seed, options)[0],
            "images": linked(inputs / "images", frames),
            "modality": "echo",
        }
        if change := (VARIANTS | WORSE)[variant]:
            sizes = {frame.name: Picture.open(frame).size for frame in frames}
            gaze = pd.read_csv(table)
            gaze = change(gaze[gaze.image.isin(sizes)], sizes, np.random.default_rng(seed))
            gaze.to_csv(arguments.setdefault("gaze", inputs / f"{name}.csv"), index=False)
        model, minutes, _ = train("adapt", name, arguments, seed, options)
        scores |= wall_scores(model, test)
        times.append(minutes)
    return scores, statistics.fmean(times)


def measure(protocol, seed, options):
    model, teacher_minutes, _ = teacher(protocol, seed, options)
    before = wall_scores(model, [frame for *_, test in folds(protocol) for frame in test])
    results = {variant: adapted(protocol, variant, seed, options) for variant in VARIANTS}
    after, minutes = results["Simulated gaze"]
    return {
        "Teacher": 100 * mean(before, "dice"),
        **{variant: 100 * mean(scores, "dice") for variant, (scores, _) in results.items()},
        "Gain from simulated gaze over the teacher": 100
        * (mean(after, "dice") - mean(before, "dice")),
        "ASSD of the teacher, px": mean(before, "assd"),
        "ASSD with simulated gaze, px": mean(after, "assd"),
        "Teacher and one adaptation, min": teacher_minutes + minutes,
    }


if __name__ == "__main__":
    options = parser(__doc__, seeds=[0, 1, 2]).parse_args()
    for protocol in ("site", "view"):
        runs = {seed: measure(protocol, seed, options) for seed in options.seeds}
        print_table(f"{protocol.capitalize()} protocol, wall Dice", runs)
    seed = options.seeds[0]
    worse = {
        variant: 100 * mean(adapted("view", variant, seed, options)[0], "dice")
        for variant in ["No gaze", *WORSE]
    }
    print_table("View protocol with worse simulated gaze, wall Dice", {seed: worse})
