"""MONAI from file to file with our weights: MODEL SCAN FOLDER probabilities|labels."""

import sys
from pathlib import Path

import numpy as np
import torch
from monai import transforms as T
from monai.data import MetaTensor

from SegmentationCore.models.weights import load_model

BATCH = 4

path, scan, folder, resampled = sys.argv[1:]
model = load_model(Path(path))
(stage,) = model.description.stages
grid, network = stage.grid, torch.nn.Sequential(*(model.networks[name] for name in stage.route))
network.eval().to(memory_format=torch.channels_last)

prepare = T.Compose(
    [
        T.LoadImaged("image", reader="NibabelReader", ensure_channel_first=True),
        T.Orientationd("image", axcodes="SPL", labels=None),
        T.ScaleIntensityRanged("image", *grid.ct_window, 0, 1, clip=True),
        T.Spacingd("image", pixdim=grid.spacing, mode="bilinear", dtype=np.float32),
        T.CropForegroundd("image", "image", k_divisible=(1, grid.multiple, grid.multiple)),
    ]
)
case = prepare({"image": scan})
volume = case["image"].as_tensor()[0]
stacks = (torch.arange(len(volume))[:, None] + torch.tensor(grid.offsets)).clamp(0, len(volume) - 1)
with torch.no_grad():
    batches = (volume[z].contiguous(memory_format=torch.channels_last) for z in stacks.split(BATCH))
    logits = torch.cat([network(batch) for batch in batches]).transpose(0, 1)

as_labels = resampled == "labels"
found = logits.max(dim=0, keepdim=True).indices.float() if as_labels else logits.softmax(dim=0)
# `Invertd` leaves a plain tensor as it is.
case["found"] = MetaTensor(found)
case = T.Invertd("found", prepare, orig_keys="image", nearest_interp=as_labels)(case)
if not as_labels:
    case = T.AsDiscreted("found", argmax=True)(case)
T.SaveImaged(
    "found",
    output_dir=folder,
    output_postfix="",
    separate_folder=False,
    output_dtype=np.uint8,
    resample=False,
    print_log=False,
)(case)
