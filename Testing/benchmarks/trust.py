"""Whether quality scores and flags tell good results from bad: `./run benchmark trust`."""

from argparse import Namespace

import pandas as pd

import SegmentationCore as core
from Testing.benchmarks.abdomen import ABDOMEN, source_model
from Testing.benchmarks.echo import ECHO, teacher
from Testing.benchmarks.harness import parser, print_table

WEAK_ABDOMEN = [["steps=300"], ["steps=500", "random_appearance=0"]]
WEAK_ECHO = [["steps=60"], ["steps=250"]]


def results(model, folder, modality):
    """A row for each structure of each case."""
    cases = core.segment(model=model, images=folder / "images", modality=modality).cases
    scores = core.evaluate(
        predictions={name: case.labels for name, case in cases.items()}, labels=folder / "labels"
    )
    return pd.DataFrame(
        {
            "structure": structure,
            "dice": score.dice,
            "quality": cases[name].qualities[structure],
            "flagged": any(flag.startswith(f"{structure}:") for flag in cases[name].flags),
        }
        for name, structures in scores.cases.items()
        for structure, score in structures.items()
    )


def figures(default, *weak):
    def correlation(rows):
        return rows.quality.corr(rows.dice, method="spearman")

    rows = pd.concat([default, *weak], ignore_index=True)
    bad, good = rows[rows.dice < 0.6], rows[rows.dice > 0.85]
    return {
        "Rank correlation with Dice x 100": 100 * correlation(rows),
        "The same, default model alone": 100 * correlation(default),
        "The same, within one structure": 100
        * sum(correlation(own) for _, own in rows.groupby("structure"))
        / rows.structure.nunique(),
        "Results under 60 Dice": len(bad),
        "Of those, flagged, %": 100 * bad.flagged.mean(),
        "Results over 85 Dice": len(good),
        "Of these, flagged, %": 100 * good.flagged.mean(),
    }


def default_and_weak(options, weaknesses):
    changes = [options.pretrain_set + weakness for weakness in [[], *weaknesses]]
    return [Namespace(**vars(options) | {"pretrain_set": each}) for each in changes]


def abdomen(seed, options):
    models = [source_model(seed, each)[0] for each in default_and_weak(options, WEAK_ABDOMEN)]
    sets = {"ct_test": "ct", "mri_val": "mr"}
    return figures(
        *(
            pd.concat([results(model, ABDOMEN / s, m) for s, m in sets.items()], ignore_index=True)
            for model in models
        )
    )


def echo(seed, options):
    models = [teacher("view", seed, each)[0] for each in default_and_weak(options, WEAK_ECHO)]
    return figures(*(results(model, ECHO / "camus_4ch_test", "echo") for model in models))


if __name__ == "__main__":
    options = parser(__doc__, seeds=[1]).parse_args()
    for title, measure in (("Abdominal organs", abdomen), ("Echo structures", echo)):
        print_table(title, {seed: measure(seed, options) for seed in options.seeds})
