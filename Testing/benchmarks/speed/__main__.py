"""SegAdapt beside its peers, and through each interface: `./run benchmark speed [PART...]`.

A part's rows are measured in one run, and kept. Naming a part measures it again.
"""

import argparse
import json
import os
import platform
import tempfile
from pathlib import Path

from Testing.benchmarks.speed import comparisons
from Testing.benchmarks.speed.interfaces import interfaces

BESIDE_PEERS = ("monai", "nnunet", "batch", "training", "gpu", "learning", "scores", "start")
TABLES = {
    ("Work", "Beside", "SegAdapt", "The other", "Times as fast"): {
        name: getattr(comparisons, name) for name in BESIDE_PEERS
    },
    ("Work", "Command line", "Python", "Slicer logic, once open"): {"interfaces": interfaces},
}


def rows_of(name, measure, options):
    record = options.results / f"speed-{name}-{options.precision}.json"
    if name in options.parts or not (options.parts or record.exists()):
        with tempfile.TemporaryDirectory() as scratch:
            options.scratch = Path(scratch)
            record.write_text(json.dumps(list(measure(options))))
    return json.loads(record.read_text()) if record.exists() else []


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(BESIDE_PEERS)} and interfaces")
parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32")
parser.add_argument("--results", type=Path, default=Path("benchmark-results"))
options = parser.parse_args()
if unknown := set(options.parts) - {*BESIDE_PEERS, "interfaces"}:
    parser.error(f"there is no part {', '.join(unknown)}")
if options.precision == "fp32" and platform.machine() == "x86_64":
    # As on most laptops, whatever this processor can do.
    os.environ |= {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
options.results = options.results.resolve()
options.inputs = options.results / "inputs" / "speed"
options.inputs.mkdir(parents=True, exist_ok=True)
for headings, parts in TABLES.items():
    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for name, measure in parts.items():
        for row in rows_of(name, measure, options):
            print("|", " | ".join(row), "|", flush=True)
