"""The least that a batch needs: SCANS RESULTS SHAPES.json AT_ONCE. Unpack, predict and pack."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from isal import igzip

from SegmentationCore.device import Device
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.models.weights import load_model
from SegmentationCore.networks.blocks import fold_batch_norms_

BATCH = 4

scans, results, shapes = map(Path, sys.argv[1:4])
model, device = load_model(STARTERS["abdomen-mr"]), Device.choose("cpu")
fold_batch_norms_(model.networks)
route = model.description.stages[0].route
network = device.place(torch.nn.Sequential(*(model.networks[name] for name in route)))
results.mkdir()


def work(name, shape):
    slices, *plane = shape
    content = igzip.decompress((scans / name).read_bytes())
    batch = device.feed(torch.rand(BATCH, 3, *plane))
    with torch.no_grad(), device.autocast():
        for start in range(0, slices, BATCH):
            network(batch[: slices - start])
    (results / name).write_bytes(igzip.compress(bytes(len(content) // 2), compresslevel=1))


cases = json.loads(shapes.read_text())
with device.shared_by(int(sys.argv[4])) as at_once, ThreadPoolExecutor(at_once) as pool:
    list(pool.map(work, cases, cases.values()))
