"""Whole processes, timed, and the environment that the peers run in."""

import os
import shutil
import statistics
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from Testing.benchmarks.harness import MAXRSS_PER_GIB
from Testing.helpers import ROOT

PEERS = Path(__file__).with_name("peers")
# A child starts with its parent's peak memory, so a small process in between starts it.
LAUNCHER = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Run:
    """`said` is the last line of its output."""

    seconds: float
    gib: float
    said: str

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.gib:.2f} GiB"


def timed(*command, status=0, fresh=None):
    """The folder `fresh` is deleted first."""
    if fresh:
        shutil.rmtree(fresh, ignore_errors=True)
    done = subprocess.run(
        [sys.executable, "-c", LAUNCHER, *map(str, command)],
        env=_environment(),
        capture_output=True,
        text=True,
    )
    if done.returncode != status:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    *_, said, figures = ["", *filter(None, done.stdout.splitlines())]
    seconds, memory = map(float, figures.split())
    return Run(seconds, memory / MAXRSS_PER_GIB, said)


def in_turns(*contenders, rounds=3):
    """Each one's best run. Taking turns spreads a shared machine's slow spells over all."""
    results = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*results, strict=True)]


def sample_rates(*commands, steps, turns):
    """Samples a second of training loops that all stay open, and take turns after a warm-up.

    Each reads a number of steps from its input, takes them, and prints the seconds for a sample.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def turn(loop):
        print(steps, file=loop.stdin, flush=True)
        return float(loop.stdout.readline())

    with ExitStack() as stack:
        loops = [
            stack.enter_context(subprocess.Popen([*map(str, each)], env=_environment(), **pipes))
            for each in commands
        ]
        _, *times = [[turn(loop) for loop in loops] for _ in range(1 + turns)]
    return [1 / statistics.fmean(own) for own in zip(*times, strict=True)]


def _environment():
    # An installed package has its bytecode, so a checkout must keep its own too.
    return os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": ""}


def segadapt(verb, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    return [sys.executable, "-m", "SegmentationCore", verb, *flags]


def helper(name):
    return [sys.executable, "-m", f"{__package__}.{name}"]


def peer(name, options):
    """The command for a script in `peers`. Their packages are installed when first needed."""
    venv, wanted = options.results / "peers", PEERS / "requirements.txt"
    python, installed = venv / "bin" / "python", venv / wanted.name
    if not installed.exists() or installed.read_bytes() != wanted.read_bytes():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", wanted], check=True)
        shutil.copy(wanted, installed)
    return [python, PEERS / f"{name}.py"]
