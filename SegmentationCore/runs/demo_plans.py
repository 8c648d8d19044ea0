"""The data and the settings of the two demos."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from SegmentationCore.images import echo_phantoms, phantoms
from SegmentationCore.images.writing import image_bytes
from SegmentationCore.settings import Modality


@dataclass(frozen=True, kw_only=True)
class DemoPlan:
    """Pairs are for pre-training and for adaptation."""

    folder: str
    source: str
    target: str
    modalities: tuple[Modality, Modality]
    names: dict[int, str]
    model: dict[str, object]
    steps: tuple[int, int]
    files: Callable[[], Iterator[tuple[str, bytes]]]


def _abdomen_files() -> Iterator[tuple[str, bytes]]:
    sets = {"source": range(1, 9), "target": range(9, 15), "test": range(15, 18)}
    for folder, patients in sets.items():
        for patient in patients:
            scan, labels = phantoms.phantom("mr" if folder == "source" else "ct", patient)
            yield f"{folder}/images/phantom_{patient:02}.nii.gz", image_bytes(scan)
            if folder != "target":
                yield f"{folder}/labels/phantom_{patient:02}.nii.gz", image_bytes(labels)


def _echo_files() -> Iterator[tuple[str, bytes]]:
    sets = {"source": range(1, 41), "target": range(41, 71), "test": range(71, 81)}
    rows = ["image,time_ms,x,y"]
    for folder, patients in sets.items():
        for patient in patients:
            site: echo_phantoms.Site = "source" if folder == "source" else "target"
            frame, labels = echo_phantoms.echo_phantom(site, patient, squeeze=patient % 2)
            name = f"phantom_{patient:02}.png"
            yield f"{folder}/images/{name}", image_bytes(frame, "png")
            if folder == "target":
                gaze = echo_phantoms.simulated_gaze(labels.voxels == echo_phantoms.WALL, patient)
                rows += [f"{name},{200 * n},{x:.1f},{y:.1f}" for n, (x, y) in enumerate(gaze)]
            else:
                yield f"{folder}/labels/{name}", image_bytes(labels, "png")
    yield "target/simulated_gaze.csv", "\n".join([*rows, ""]).encode()


ABDOMEN = DemoPlan(
    folder="segadapt-demo",
    source="MRI phantoms",
    target="CT phantoms",
    modalities=("mr", "ct"),
    names=phantoms.NAMES,
    model={
        "pixel_spacing": 4.0,
        "slice_spacing": 6.0,
        "slice_gap": 1,
        "window": (64, 80),
        "widths": (16, 32, 48, 64),
    },
    steps=(900, 450),
    files=_abdomen_files,
)
ECHO = DemoPlan(
    folder="segadapt-echo-demo",
    source="echo phantoms",
    target="another site's frames with simulated gaze",
    modalities=("echo", "echo"),
    names=echo_phantoms.NAMES,
    model={"window": (96, 96), "widths": (16, 32, 48, 64)},
    steps=(600, 300),
    files=_echo_files,
)
