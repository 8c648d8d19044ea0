"""Whatever the bytes, a reader gives a result or a refusal."""

import contextlib
import gzip
import json
import os
import warnings

import numpy as np
import pytest
from scipy.io import savemat

import SegmentationCore as core
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.reading import read_labels
from SegmentationCore.images.sources import find_sources
from SegmentationCore.models.weights import load_model, model_bytes
from SegmentationCore.studies.plan import SHIPPED, read_plan
from SegmentationCore.tracking.options import GazeOptions
from SegmentationCore.tracking.reading import read_recording
from Testing.helpers import blocks, untrained_model, write, write_series

ROUNDS = int(os.environ.get("SEGADAPT_FUZZ_ROUNDS", "60"))
TOKENS = [b"-1", b"0", b"1e999", b"nan", b'"', b"\n", b",", b"\t", b"\xff\xff", b"99999999999"]
EYELINK = """MSG\t5 DISPLAY_COORDS 0 0 1279 1023
START\t10 \tLEFT\tSAMPLES\tEVENTS
SAMPLES\tGAZE\tLEFT\tRATE\t1000.00
10\t  100.0\t  200.0\t 900.0\t...
11\t   .\t   .\t    0.0\t...
12\t  101.5\t  201.0\t 900.0\t...
EFIX L   10\t12\t3\t  100.0\t  200.0\t    900
END\t13
"""
TABLE = "image,frame,time_ms,x,y,valid\n" + "a.png,0,0,1.5,2,1\na.png,0,200,3,4.5,1\n" * 2


def mutated(content, random):
    content = bytearray(content)
    for _ in range(random.integers(1, 4)):
        # Headers come first.
        at, token = int(min(len(content), 2500) * random.random()), random.choice(TOKENS).item()
        match random.integers(5):
            case 0:
                del content[at:]
            case 1:
                content[at:at] = token
            case 2:
                content[at : at + len(token)] = token
            case _:
                content[at : at + 1] = random.bytes(1)
    return content


def text(path, content):
    path.write_text(content)
    return path


def labels(path, modality=None):
    return read_labels(find_sources(path, role="labels", modality=modality)[0], echo=bool(modality))


def sample(kind, folder):
    """A sound file, and what reads it."""
    named = blocks(1, 2, names={1: "a", 2: "b"})
    match kind:
        case "a.seg.nrrd":
            return write(folder / kind, named), labels
        case "a.nii":
            packed = write(folder / "b.nii.gz", named).read_bytes()
            (folder / kind).write_bytes(gzip.decompress(packed))
            return folder / kind, labels
        case "a.png":
            frame = without_geometry(named.voxels[3].astype(np.uint8), names=named.names)
            return write(folder / kind, frame), lambda path: labels(path, "echo")
        case "a.npy" | "a.mat":
            np.save(folder / "a.npy", named.voxels)
            savemat(folder / "a.mat", {"predicted": named.voxels}, do_compression=True)
            return folder / kind, lambda path: labels(path, "echo")
        case "dicom":
            return min(write_series(folder, named, slices=range(3)).iterdir()), lambda _: labels(
                folder
            )
        case "dataset.json":
            write(folder / "labelsTr" / "a.nii.gz", named)
            content = json.dumps({"channel_names": {"0": "CT"}, "labels": {"a": 1, "2": "b"}})
            return text(folder / kind, content), lambda _: labels(folder)
        case "a.safetensors":
            (folder / kind).write_bytes(model_bytes(untrained_model()))
            return folder / kind, load_model
        case "a.toml":
            return text(folder / kind, SHIPPED["abdomen-paper"].read_text()), read_plan
        case "log.csv":
            log = "image,start_ms,end_ms,left,top,width,height\na,0,20,0,0,400,400\n"
            frame = {"a": np.eye(16)}
            recording = text(folder / "a.asc", EYELINK)
            options = {"images": frame, "recording": recording, "out": folder, "overwrite": True}
            return text(folder / kind, log), lambda path: core.gaze(**options, reading_log=path)
    content = EYELINK if kind == "a.asc" else TABLE
    return text(folder / kind, content), lambda path: read_recording(path, GazeOptions())


@pytest.mark.parametrize(
    "kind",
    [
        *("a.nii", "a.seg.nrrd", "a.png", "a.npy", "a.mat", "dicom", "dataset.json"),
        *("a.safetensors", "a.toml", "a.asc", "a.csv", "log.csv"),
    ],
)
def test_damaged_files_are_read_or_refused(tmp_path, kind):
    path, read = sample(kind, tmp_path)
    read(path)
    sound = path.read_bytes()
    for seed in range(ROUNDS):
        path.write_bytes(mutated(sound, np.random.default_rng(seed)))
        with contextlib.suppress(core.InputError), warnings.catch_warnings(action="ignore"):
            read(path)
