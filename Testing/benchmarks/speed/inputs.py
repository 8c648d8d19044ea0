"""Inputs of the sizes that users have, made from the small benchmark scans and kept on disk."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from SegmentationCore.geometry.orientation import canonical
from SegmentationCore.geometry.working_grid import working_grid
from SegmentationCore.images.sources import find_sources
from SegmentationCore.recipes.pretraining import source_grid
from SegmentationCore.settings import PretrainSettings
from Testing.benchmarks.harness import linked
from Testing.helpers import DATA, write, write_series, write_video

ABDOMEN = DATA / "abdomen"
PIXELS = 512
CLIPPED_HU, AIR_HU, NOISE_HU = -125, -1000, 12
CINE_FRAMES, CINE_SIZE = 1000, (434, 636)
GAZE_HZ, GAZE_SECONDS = 600, 3600


def kept(make):
    """`make` writes a path, which is given again without it from then on."""

    def once(path, *arguments):
        if not (done := path.with_name(f".{path.name}.done")).exists():
            make(path, *arguments)
            done.touch()
        return path

    return once


def enlarged(image, slices, mode):
    voxels = torch.from_numpy(np.array((image := canonical(image)).voxels, np.float32))
    voxels = F.interpolate(voxels[None, None], (slices, PIXELS, PIXELS), mode=mode)[0, 0].numpy()
    scale = np.divide(image.voxels.shape, voxels.shape)[::-1]
    return replace(image, voxels=voxels, affine=image.affine @ np.diag([*scale, 1]))


def scanner_ct(number, slices):
    """A scan of `ct_adapt`, with the air and the noise that make real files slow to unpack."""
    scan = enlarged(
        find_sources(ABDOMEN / "ct_adapt" / "images")[number].load(), slices, "trilinear"
    )
    random = np.random.default_rng(number)
    for plane in scan.voxels:
        plane[plane <= CLIPPED_HU + 1] = AIR_HU
        plane += NOISE_HU * random.standard_normal(plane.shape, np.float32)
    return scan.with_voxels(scan.voxels.astype(np.int16))


@kept
def ct(path, number, slices):
    write(path, scanner_ct(number, slices))


@kept
def dicom(folder, number, slices):
    write_series(folder, scanner_ct(number, slices))


@kept
def batch(folder, count):
    scans = [ct(folder.parent / f"ct{number}.nii.gz", number, 200) for number in range(5)]
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number}.nii.gz").unlink(missing_ok=True)
        (folder / f"{number}.nii.gz").hardlink_to(scans[number % len(scans)])


@kept
def label_pair(folder, kind):
    """True labels, and as a prediction the same ones bent by a few millimetres."""
    true = enlarged(find_sources(ABDOMEN / "ct_test" / kind)[1].load(), 200, "nearest-exact")
    shape = true.voxels.shape
    bends = torch.randn(1, 3, 12, 24, 24, generator=torch.Generator().manual_seed(0))
    bends = F.interpolate(0.008 * bends, shape, mode="trilinear").movedim(1, -1)
    places = F.affine_grid(torch.eye(3, 4)[None], [1, 1, *shape], align_corners=False).add_(bends)
    voxels = torch.from_numpy(true.voxels)[None, None]
    bent = F.grid_sample(voxels, places, "nearest", align_corners=False)[0, 0].numpy()
    for name, each in (("true", true.voxels), ("predicted", bent)):
        write(folder / name / "case.nii.gz", true.with_voxels(each.astype(np.uint8)))


@kept
def cine(path):
    """The one HMC-QU loop, at a scanner's size, over and over."""
    files = sorted((DATA / "echo" / "hmcqu" / "images").glob("hmc_ES0001*"))
    frames = np.stack([s.load().voxels for s in find_sources(files, modality="echo")])
    frames = F.interpolate(torch.from_numpy(frames)[None].float(), CINE_SIZE, mode="bilinear")[0]
    write_video(path, frames.byte().numpy()[np.arange(CINE_FRAMES) % len(frames)])


@kept
def gaze(folder):
    """An hour of simulated gaze on the screen, and a log that shows 200 frames in turn."""
    frames = sorted((DATA / "echo" / "camus_4ch_adapt" / "images").iterdir())
    linked(folder / "frames", frames)
    count, random = GAZE_HZ * GAZE_SECONDS, np.random.default_rng(0)
    fixations = random.normal(500, 120, (count // 200, 2)).repeat(200, axis=0)
    x, y = (fixations + random.normal(0, 8, (count, 2))).T
    samples = pd.DataFrame({"time_ms": np.arange(count) * 1000 / GAZE_HZ, "x": x, "y": y})
    samples.to_csv(folder / "gaze.csv", index=False, float_format="%.2f")
    times = np.linspace(0, 1000 * GAZE_SECONDS, len(frames) + 1)
    log = {"image": [frame.name for frame in frames], "start_ms": times[:-1], "end_ms": times[1:]}
    log |= {"left": 50, "top": 50, "width": 900, "height": 900}
    pd.DataFrame(log).to_csv(folder / "log.csv", index=False)


@kept
def mri_slices(path):
    """`mri_train` on the working grid, so that every training loop starts from the same cache."""
    spec, cases = source_grid(PretrainSettings()), []
    for scan, labels in zip(
        *(find_sources(ABDOMEN / "mri_train" / part) for part in ("images", "labels")), strict=True
    ):
        grid = working_grid(scan.load(), "mr", spec)
        cases.append((grid.volume, grid.classes_from_native(labels.load().voxels.astype(np.uint8))))
    torch.save(cases, path)
