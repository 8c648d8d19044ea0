import itertools
import os
from pathlib import Path

import numpy as np
import torch

from SegmentationCore import Image
from SegmentationCore.geometry.orientation import Orientation
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.images.writing import image_bytes
from SegmentationCore.models.description import Structure
from SegmentationCore.models.model import Model
from SegmentationCore.recipes.pretraining import source_description, source_grid
from SegmentationCore.settings import PretrainSettings
from SegmentationCore.training.case_store import CaseStore

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("SEGADAPT_DATA", ROOT.parent / "shared" / "data"))

SMALL_MODEL = {
    "pixel_spacing": 5.0,
    "slice_spacing": 7.0,
    "slice_gap": 1,
    "window": (48, 64),
    "widths": (16, 24, 32, 48),
}
SMALL_PAPER_MODEL = {
    "widths": (8, 8, 16),
    "pixel_spacing": 8,
    "slice_spacing": 12,
    "window": (32, 40),
}
SMALL_ECHO_MODEL = {"window": (64, 64), "widths": (16, 24, 32, 48)}
SMALL_GRID = source_grid(PretrainSettings(**SMALL_MODEL))

ORIENTATIONS = [
    Orientation(order, flipped)
    for order in itertools.permutations(range(3))
    for count in range(4)
    for flipped in itertools.combinations(range(3), count)
]


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    file_format = {".nrrd": "seg.nrrd", ".png": "png"}.get(path.suffix, "nifti")
    path.write_bytes(image_bytes(image, file_format))
    return path


def dice(one, other):
    return 2 * np.count_nonzero(one & other) / (np.count_nonzero(one) + np.count_nonzero(other))


def blocks(*values, names=None):
    """A label map with a 4 x 4 x 4 block of each value, in a row. A 0 leaves its place empty."""
    voxels = np.zeros((8, 10, 40), np.uint16)
    for place, value in enumerate(values):
        voxels[2:6, 3:7, 2 + 6 * place : 6 + 6 * place] = value
    return Image(voxels, np.diag([1.0, 2.0, 5.0, 1.0]), names=names)


def untrained_model(**settings):
    torch.manual_seed(0)
    structures = [Structure(name=f"s{v}", value=v, size=100.0, pieces=1) for v in (1, 2)]
    return Model.untrained(
        source_description(structures, "mr", PretrainSettings(**SMALL_MODEL, **settings))
    )


def two_block_store(*, true=True, **options):
    """Two cases with a dim block (class 1) at low x and a bright one (class 2) at high x."""
    store = CaseStore(classes=3, **options)
    for width in (64, 80):
        classes = torch.zeros(8, 48, width, dtype=torch.int16)
        classes[2:6, 16:32, width // 2 - 16 : width // 2 - 4] = 1
        classes[2:6, 16:32, width // 2 + 4 : width // 2 + 16] = 2
        store.label(case := store.add(classes * 0.5), classes, torch.ones(3, dtype=torch.bool))
        case.annotated[1:] = true
    return store


def cine(site="target", seed=50, frames=9):
    """(frames, rows, columns) of half a heartbeat, and its labels."""
    pairs = [echo_phantom(site, seed, squeeze) for squeeze in np.linspace(0, 1, frames)]
    return (np.stack([pair[side].voxels for pair in pairs]) for side in (0, 1))


def write_series(folder, image, *, slices=None, series=1, patient="P1", **tags):
    """One DICOM file for each of these slices, with `tags` set in all."""
    import pydicom
    from pydicom.data import get_testdata_file

    folder.mkdir(parents=True, exist_ok=True)
    affine = np.diag([-1, -1, 1, 1]) @ image.affine
    header = pydicom.dcmread(get_testdata_file("CT_small.dcm", download=False))
    header.PatientID, header.StudyInstanceUID = patient, f"1.2.{int.from_bytes(patient.encode())}"
    header.SeriesNumber, header.SeriesInstanceUID = series, f"{header.StudyInstanceUID}.{series}"
    header.Rows, header.Columns = image.voxels.shape[1:]
    header.PixelSpacing = image.spacing[1:].round(6).tolist()
    directions = (affine[:3, :2] / image.spacing[:0:-1]).T
    header.ImageOrientationPatient = directions.ravel().round(6).tolist()
    header.RescaleIntercept = 0
    header.update(tags)
    for number, z in enumerate(range(len(image.voxels)) if slices is None else slices, start=1):
        header.SOPInstanceUID, header.InstanceNumber = f"{header.SeriesInstanceUID}.{z}", number
        header.ImagePositionPatient = (affine @ [0, 0, z, 1])[:3].round(4).tolist()
        header.PixelData = image.voxels[z].astype("<i2").tobytes()
        header.save_as(folder / f"S{series}{patient}_{number * 7919 % 1009}")
    return folder


def write_video(path, frames):
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        _, height, width = frames.shape
        stream = container.add_stream("ffv1", 25, width=width, height=height, pix_fmt="gray")
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray")))
        container.mux(stream.encode())


def write_hmc_qu(root, seeds, *, first, count):
    """In the data set's own layout. A recording whose seed is None has no masks."""
    import openpyxl
    from scipy.io import savemat

    book = openpyxl.Workbook()
    book.active.append(["ECHO", "SEG1", "One cardiac-cycle frames", None, "LV Wall Masks"])
    book.active.append([None, None, "Start", "End"])
    (masks := root / "LV Ground-truth Segmentation Masks").mkdir(parents=True)
    for name, seed in seeds.items():
        frames, labels = cine(seed=seed or 0)
        write_video(root / "HMC-QU" / "A4C" / f"{name}.avi", frames)
        book.active.append([name, "MI", first, first + count - 1, "ü" if seed else None])
        if seed:
            wall = labels[first - 1 : first - 1 + count, ::2, ::2] == 2
            savemat(masks / f"Mask_{name}.mat", {"predicted": wall.astype(np.uint8)})
    book.save(root / "A4C.xlsx")
