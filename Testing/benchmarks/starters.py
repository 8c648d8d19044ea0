"""Rebuilds the starter models, and prints their cards' scores: `./run benchmark starters`."""

import shutil
from argparse import Namespace

from SegmentationCore.models.starters import STARTERS
from Testing.benchmarks import abdomen, echo
from Testing.benchmarks.harness import parser, print_table

LICENCE = "licence=CC BY-NC-SA 4.0, for research only. Trained on"
ABDOMEN = [f"{LICENCE} CHAOS (Kavur et al., Medical Image Analysis 2021)"]
ECHO = ["steps=8000", f"{LICENCE} CAMUS (Leclerc et al., IEEE TMI 2019)"]


def abdomen_mr(seed, options):
    options = Namespace(**vars(options) | {"pretrain_set": ABDOMEN})
    shutil.copy(abdomen.source_model(seed, options)[0], STARTERS["abdomen-mr"])
    return abdomen.measure(seed, options)


def echo_camus(seed, options):
    options = Namespace(**vars(options) | {"pretrain_set": ECHO})
    model = shutil.copy(echo.teacher("site", seed, options)[0], STARTERS["echo-camus"])
    frames = {
        name: sorted(echo.ECHO.glob(f"{name}/images/*")) for name in ("camus_4ch_test", "hmcqu")
    }
    scores = {f"`{name}`": echo.wall_scores(model, each) for name, each in frames.items()}
    scores["`hmcqu`, adapted with simulated gaze"] = echo.adapted(
        "site", "Simulated gaze", seed, options
    )[0]
    return {f"Wall Dice, {name}": 100 * echo.mean(each, "dice") for name, each in scores.items()}


if __name__ == "__main__":
    options = parser(__doc__, seeds=[0]).parse_args()
    seed = options.seeds[0]
    for name, build in (("abdomen-mr", abdomen_mr), ("echo-camus", echo_camus)):
        print_table(name, {seed: build(seed, options)})
