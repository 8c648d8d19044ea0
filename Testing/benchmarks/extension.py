"""What segmenting in Slicer costs, beside the command line: `./run benchmark extension`."""

import statistics
import subprocess
import sys
import tempfile
import time

from Testing import slicer_host
from Testing.helpers import DATA, ROOT

slicer_host.start()

import slicer  # noqa: E402

from Testing.extension.nodes import load_volume  # noqa: E402
from Testing.slicer_host.user import User  # noqa: E402


def command_line(path, translated):
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "SegmentationCore", "segment", "--model=abdomen-mr"]
        command += [f"--images={path}", "--modality=ct", f"--out={out}"]
        started = time.perf_counter()
        subprocess.run(command + ["--translated"] * translated, check=True, capture_output=True)
        return time.perf_counter() - started


def panel(user, path, translated):
    """From pressing Apply until the nodes are in the scene."""
    slicer.mrmlScene.Clear(0)
    user.fill({"Scan": load_volume(path), "Source-like volume": translated})
    started = time.perf_counter()
    message = user.press("Apply")
    assert message.startswith("Quality"), message
    return time.perf_counter() - started


if __name__ == "__main__":
    user = User(slicer_host.load_modules(ROOT / "SFDASegmentation")["SFDASegmentation"])
    scans = sorted((DATA / "abdomen" / "ct_test" / "images").iterdir())
    print("| Source-like volume | Command line, s | Panel, s | Median ratio | Worst ratio |")
    print("|---|--:|--:|--:|--:|")
    for translated in (False, True):
        times = [(command_line(path, translated), panel(user, path, translated)) for path in scans]
        ratios = [ours / theirs for theirs, ours in times]
        figures = [*map(statistics.median, (*zip(*times, strict=True), ratios)), max(ratios)]
        print(f"| {'Yes' if translated else 'No'} |", *(f"{each:.2f} |" for each in figures))
    user.close()
