"""mikan-rs's Dice, ASSD and HD95: PREDICTED TRUE LABELS OUT.json."""

import json
import sys
from pathlib import Path

import mikan
import SimpleITK as sitk

predicted, true, count, out = sys.argv[1:]
evaluator = mikan.Evaluator(*(sitk.ReadImage(path, sitk.sitkUInt8) for path in (true, predicted)))
scores = evaluator.labels(list(range(1, int(count) + 1))).metrics(["dice", "assd", "hd95"])
Path(out).write_text(json.dumps(scores))
