"""The least that a batch needs: SCANS RESULTS SHAPES.json. Unpack, run the network, and pack."""

import json
import sys
from pathlib import Path

import torch
from isal import igzip

from SegmentationCore.device import Device
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.models.weights import load_model
from SegmentationCore.networks.blocks import fold_batch_norms_

BATCH = 4

scans, results, shapes = map(Path, sys.argv[1:])
model, device = load_model(STARTERS["abdomen-mr"]), Device.choose("cpu")
fold_batch_norms_(model.networks)
route = model.description.stages[0].route
network = device.place(torch.nn.Sequential(*(model.networks[name] for name in route)))
results.mkdir()
for name, (slices, *plane) in json.loads(shapes.read_text()).items():
    content = igzip.decompress((scans / name).read_bytes())
    batch = device.feed(torch.rand(BATCH, 3, *plane))
    with torch.no_grad(), device.autocast():
        for start in range(0, slices, BATCH):
            network(batch[: slices - start])
    (results / name).write_bytes(igzip.compress(bytes(len(content) // 2), compresslevel=1))
