"""Times a cached MONAI loop: SLICES.pt usual|tuned fp32|bf16."""

import itertools
import math
import sys
import time

import torch
from monai import transforms as T
from monai.data import CacheDataset, ThreadDataLoader, set_track_meta
from monai.losses import DiceCELoss

from SegmentationCore.networks.decoder import Decoder
from SegmentationCore.networks.encoder import Encoder
from SegmentationCore.settings import PretrainSettings

path, set_up, precision = sys.argv[1:]
settings, is_tuned = PretrainSettings(), set_up == "tuned"
set_track_meta(False)
# Copies, because a cached view drags its whole volume along.
samples = [
    {"image": volume[z - 2 : z + 3 : 2].clone(), "label": labels[z, None].float()}
    for volume, labels in torch.load(path)
    for z in range(2, len(volume) - 2)
]
augment = T.Compose(
    [
        T.Rand2DElasticd(
            ("image", "label"),
            spacing=(32, 32),
            magnitude_range=(0, 0.2),
            spatial_size=settings.window,
            prob=1,
            rotate_range=math.radians(settings.rotation),
            scale_range=(settings.zoom - 1,) * 2,
            translate_range=(16, 16),
            mode=("bilinear", "nearest"),
            padding_mode="zeros",
        ),
        T.RandHistogramShiftd("image", 7, prob=settings.random_appearance),
        T.RandGaussianSmoothd("image", prob=0.5),
        T.RandAdjustContrastd("image", prob=0.5, gamma=(0.7, 1.4)),
        T.RandBiasFieldd("image", prob=0.5),
        T.RandGaussianNoised("image", prob=0.5, std=0.04),
    ]
)
cached = CacheDataset(samples, augment, copy_cache=False, progress=False)
loader = ThreadDataLoader(cached, batch_size=settings.batch_size, shuffle=True, drop_last=True)

layout = torch.channels_last if is_tuned else torch.contiguous_format
network = torch.nn.Sequential(
    Encoder(inputs=3, widths=settings.widths), Decoder(outputs=5, widths=settings.widths)
).to(memory_format=layout)
optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
loss_of = DiceCELoss(to_onehot_y=True, softmax=True, batch=True, include_background=False)
batches = itertools.chain.from_iterable(itertools.repeat(loader))
for line in sys.stdin:
    started = time.perf_counter()
    for batch in itertools.islice(batches, int(line)):
        with torch.autocast("cpu", enabled=is_tuned and precision == "bf16"):
            loss = loss_of(network(batch["image"].contiguous(memory_format=layout)), batch["label"])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    print((time.perf_counter() - started) / int(line) / settings.batch_size, flush=True)
