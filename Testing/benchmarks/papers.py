"""Both papers' methods at reduced size, and the baselines: `./run benchmark papers`."""

import argparse
import sys
from pathlib import Path

import SegmentationCore as core
from SegmentationCore.events import Notice
from SegmentationCore.studies.tables import markdown, overview
from Testing.helpers import DATA

STUDIES = ["abdomen-reduced", "abdomen-default", "echo-reduced"]


def tell(event):
    if isinstance(event, Notice):
        print(event.text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=STUDIES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--results", type=Path, default=Path("benchmark-results"))
    options = parser.parse_args()
    for name in options.studies:
        file = Path(__file__).with_name("studies") / f"{name}.toml"
        result = core.study(
            file, data=DATA, out=options.results / "studies", device=options.device, listener=tell
        )
        print(markdown([overview(result)]), flush=True)
