"""NRRD and MetaImage, through SimpleITK."""

import re
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from SegmentationCore.colours import class_colour
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image, Kind
from SegmentationCore.images.limits import check_size
from SegmentationCore.images.structure_files import add_structure_

_CINE = "SegAdapt_cine"
# NrrdIO keeps its errors in a global, and crashes if two threads have one.
_ONE_AT_A_TIME = threading.Lock()


def read_itk(path: Path, image_io: str) -> Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    reader.SetImageIO(image_io)
    with _ONE_AT_A_TIME:
        reader.ReadImageInformation()
        check_size([*reader.GetSize(), reader.GetNumberOfComponents()], path)
        image = reader.Execute()
    has_space = image_io != "NrrdImageIO" or image.HasMetaDataKey("NRRD_space")
    return replace(from_simpleitk(image, str(path)), orientation_known=has_space)


def from_simpleitk(image: sitk.Image, origin: str) -> Image:
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    voxels = sitk.GetArrayFromImage(image)
    affine, axes = np.eye(4), min(3, image.GetDimension())
    steps = np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()
    affine[:axes, :axes], affine[:axes, 3] = steps[:axes, :axes], image.GetOrigin()[:axes]
    segments = _segments(image)
    if segments and voxels.ndim == 4:
        voxels, names = _flatten_layers(voxels, segments, origin)
    else:
        names = {value: name for (_, value), name in segments.items()}
    kind: Kind = "frame" if axes == 2 else "cine" if image.HasMetaDataKey(_CINE) else "volume"
    return Image(voxels, RAS_TO_LPS @ affine, kind, names=names or None)


def to_simpleitk(image: Image) -> sitk.Image:
    converted = sitk.GetImageFromArray(np.array(image.voxels, ndmin=3), isVector=False)
    affine, spacing = RAS_TO_LPS @ image.affine, image.spacing[::-1]
    converted.SetSpacing(spacing.tolist())
    converted.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
    converted.SetOrigin(affine[:3, 3].tolist())
    return converted


def seg_nrrd_bytes(labels: Image) -> bytes:
    """A Slicer segmentation with a segment for each of `labels.names`."""
    image = to_simpleitk(labels)
    if labels.kind == "cine":
        image.SetMetaData(_CINE, "the third axis is time")
    for number, (value, name) in enumerate((labels.names or {}).items()):
        fields = {
            "ID": f"Segment_{value}",
            "Name": name,
            "Layer": "0",
            "LabelValue": str(value),
            "Color": " ".join(f"{part:.3f}" for part in class_colour(number + 1)),
            "Extent": " ".join(f"0 {size - 1}" for size in image.GetSize()),
        }
        for key, text in fields.items():
            image.SetMetaData(f"Segment{number}_{key}", text)
    with _ONE_AT_A_TIME, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "labels.nrrd")
        sitk.WriteImage(image, str(path), useCompression=True)
        return path.read_bytes()


def _segments(image: sitk.Image) -> dict[tuple[int, int], str]:
    """The names in a Slicer segmentation, by layer and label value."""
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    numbers = sorted(int(m[1]) for key in fields if (m := re.fullmatch(r"Segment(\d+)_Name", key)))
    # Before Slicer 4.11, each segment had a layer of its own with the value 1.
    return {
        (
            int(fields.get(f"Segment{number}_Layer", number)),
            int(fields.get(f"Segment{number}_LabelValue", 1)),
        ): fields[f"Segment{number}_Name"]
        for number in numbers
    }


def _flatten_layers(
    layers: Array, segments: dict[tuple[int, int], str], origin: str
) -> tuple[Array, dict[int, str]]:
    voxels = np.zeros(layers.shape[:3], np.uint16)
    names: dict[int, str] = {}
    for (layer, value), name in segments.items():
        unique = max(names) + 1 if value in names else value
        add_structure_(voxels, names, layers[..., layer] == value, name, unique, origin)
    return voxels, names
