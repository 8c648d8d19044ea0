"""NIfTI, through nibabel and a fast gzip."""

from pathlib import Path

import msgspec
import nibabel
import numpy as np
from isal import igzip, isal_zlib
from nibabel.nifti1 import Nifti1Extension, Nifti1Header, Nifti1Image
from nibabel.nifti2 import Nifti2Image

from SegmentationCore.errors import damaged
from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image

_SCANNER_SPACE = 1
_NAMES = b"SegAdapt label names: "
_CINE = b"SegAdapt cine: the third axis is time"
_SPATIAL_UNIT_BITS = 0b111
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_GzipError: type[Exception] = isal_zlib.error  # type: ignore[assignment]


def read_nifti(path: Path) -> Image:
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".gz":
            content = igzip.decompress(content)
        is_version_2 = Nifti2Image.header_class.may_contain_header(content)
        nifti = (Nifti2Image if is_version_2 else Nifti1Image).from_bytes(content)
        return from_nibabel(nifti)
    except (
        OSError,
        EOFError,
        ValueError,
        _GzipError,
        nibabel.spatialimages.HeaderDataError,
        nibabel.wrapstruct.WrapStructError,
    ) as error:
        raise damaged(path) from error


def from_nibabel(nifti: Nifti1Image) -> Image:
    affine = _affine(nifti.header)
    affine[:3] *= _MM_PER_UNIT.get(int(nifti.header["xyzt_units"]) & _SPATIAL_UNIT_BITS, 1.0)
    is_scaled = (getattr(nifti.dataobj, "slope", 1), getattr(nifti.dataobj, "inter", 0)) != (1, 0)
    voxels = np.asarray(nifti.dataobj, np.float32 if is_scaled else None).T
    while voxels.ndim > 3 and len(voxels) == 1:
        voxels = voxels[0]
    native_order = voxels.astype(voxels.dtype.newbyteorder("="), copy=False)
    return Image(
        native_order,
        affine,
        kind="volume" if _comment(nifti.header, _CINE) is None else "cine",
        orientation_known=bool(nifti.header["sform_code"] or nifti.header["qform_code"]),
        names=msgspec.json.decode(_comment(nifti.header, _NAMES) or b"{}", type=dict[int, str])
        or None,
    )


def nifti_gz_bytes(image: Image) -> bytes:
    nifti = Nifti1Image(image.voxels.T, image.affine, dtype=image.voxels.dtype)
    nifti.set_sform(image.affine, _SCANNER_SPACE)
    nifti.set_qform(image.affine, _SCANNER_SPACE)
    nifti.header.set_xyzt_units("mm" if image.spacing_known else "unknown")
    if image.kind == "cine":
        nifti.header.extensions.append(Nifti1Extension("comment", _CINE))
    if image.names:
        comment = _NAMES + msgspec.json.encode(image.names)
        nifti.header.extensions.append(Nifti1Extension("comment", comment))
    return bytes(igzip.compress(nifti.to_bytes(), compresslevel=1, mtime=0))


def _affine(header: Nifti1Header) -> Array:
    """Choose between the two transforms as ITK does, so that results fit the scan in Slicer."""
    if header["sform_code"] == _SCANNER_SPACE or (
        header["sform_code"] and not header["qform_code"]
    ):
        return np.array(header.get_sform())
    if header["qform_code"]:
        return np.array(header.get_qform())
    return np.asarray(RAS_TO_LPS @ np.diag([*np.abs(header["pixdim"][1:4]), 1]))


def _comment(header: Nifti1Header, prefix: bytes) -> bytes | None:
    """What follows the prefix in the extension that has it."""
    for extension in header.extensions:
        content = extension.get_content()
        if isinstance(content, bytes) and content.startswith(prefix):
            return content.removeprefix(prefix)
    return None
