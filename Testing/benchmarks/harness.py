"""What the benchmarks share. Needs Linux or macOS.

Training runs through the command line, as whole processes, and is cached by its inputs, settings
and seed. Delete the results folder after changing code that trains or segments.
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

from SegmentationCore.presets import SETTINGS_FOR, resolve
from Testing.helpers import DATA

MAXRSS_PER_GIB = 2**30 if sys.platform == "darwin" else 2**20


def parser(description, seeds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, nargs="+", default=seeds)
    parser.add_argument("--pretrain-set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--adapt-set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--device", default="cpu", help="for training")
    parser.add_argument("--results", type=Path, default=Path("benchmark-results"))
    if not DATA.is_dir():
        sys.exit(f"{DATA} does not exist: set SEGADAPT_DATA to the folder of benchmark data.")
    return parser


def linked(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not (link := folder / file.name).is_symlink():
            link.symlink_to(file.resolve())
    return folder


def train(verb, name, arguments, seed, options):
    """The model's path, and the minutes and GiB that making it took. `name` tells the inputs."""
    overrides = options.pretrain_set if verb == "pretrain" else options.adapt_set
    kind = SETTINGS_FOR[verb, arguments["modality"] == "echo"]
    resolved = resolve(kind, options.preset, dict(item.split("=", 1) for item in overrides))
    start = Path(arguments.get("model", "")).name
    key = hashlib.sha256(msgspec.json.encode([resolved, start, options.device])).hexdigest()[:10]
    model = options.results / f"{name}-seed{seed}-{key}.safetensors"
    record = model.with_suffix(".json")
    if not record.exists():
        flags = {**arguments, "out": model, "seed": seed, "preset": options.preset}
        flags["device"] = options.device
        command = [sys.executable, "-m", "SegmentationCore", verb, "--overwrite"]
        command += [f"--{flag}={value}" for flag, value in flags.items()]
        command += [f"--set={item}" for item in overrides]
        started = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            sys.exit(f"{verb} failed")
        minutes = (time.perf_counter() - started) / 60
        record.write_text(json.dumps([minutes, usage.ru_maxrss / MAXRSS_PER_GIB]))
    return model, *json.loads(record.read_text())


def print_table(title, runs):
    """`runs` has each seed's figures, by name."""
    print(f"\n| {title} |", *(f"Seed {seed} |" for seed in runs), "Mean |")
    print("|---|" + "--:|" * (len(runs) + 1))
    for name in next(iter(runs.values())):
        values = [run[name] for run in runs.values()]
        digits = 0 if isinstance(values[0], int) else 2 if name.endswith(("mm", "px", "GiB")) else 1
        print(f"| {name} |", *(f"{v:.{digits}f} |" for v in [*values, statistics.fmean(values)]))
    sys.stdout.flush()
