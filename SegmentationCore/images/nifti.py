"""NIfTI, through nibabel and a fast gzip."""

import io
import math
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
from isal import igzip
from nibabel.arrayproxy import ArrayProxy
from nibabel.nifti1 import Nifti1Extension, Nifti1Header, Nifti1Image
from nibabel.nifti2 import Nifti2Header, Nifti2Image

from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image, shear
from SegmentationCore.images.limits import check_size

_SCANNER_SPACE = 1
_ITK_SHEAR = 1e-4
_NAMES = b"SegAdapt label names: "
_CINE = b"SegAdapt cine: the third axis is time"
_MOST_HEADER, _CHUNK = 1 << 27, 1 << 22
_SPATIAL_UNIT_BITS = 0b111
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}


def read_nifti(path: Path) -> Image:
    with igzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        start = file.read(Nifti2Header.sizeof_hdr)
        kind = Nifti2Image if Nifti2Header.may_contain_header(start) else Nifti1Image
        header = kind.header_class(start[: kind.header_class.sizeof_hdr], check=False)
        check_size(shape := header.get_data_shape(), path)
        voxel_bytes = math.prod(shape) * header.get_data_dtype().itemsize
        file.seek(0)
        # A little past the voxels, where gzip has its checksum.
        size = min(header.get_data_offset(), _MOST_HEADER) + voxel_bytes + len(start)
        content = np.empty(size, np.uint8)
        filled = sum(file.readinto(content[at : at + _CHUNK].data) for at in range(0, size, _CHUNK))
    # Nibabel would copy the voxels, and scale them in doubles: gigabytes, for a long CT.
    nifti = kind.from_bytes(content[: min(filled, size - voxel_bytes)].tobytes())
    stored = cast(ArrayProxy, nifti.dataobj)
    voxels = np.frombuffer(content[:filled].data, stored.dtype, math.prod(shape), stored.offset)
    return _image(nifti, _scaled(voxels, stored.slope, stored.inter).reshape(shape[::-1]))


def from_nibabel(nifti: Nifti1Image) -> Image:
    is_scaled = (getattr(nifti.dataobj, "slope", 1), getattr(nifti.dataobj, "inter", 0)) != (1, 0)
    return _image(nifti, np.asarray(nifti.dataobj, np.float32 if is_scaled else None).T)


def _scaled(values: Array, slope: float, intercept: float) -> Array:
    """`values` is flat, and is spent. CT that is only shifted stays in 16 bits."""
    if (slope, intercept) == (1, 0):
        return values
    if values.dtype in (np.int16, np.uint16) and slope == 1 and intercept % 1 == 0:
        ends = [intercept, int(values.min()) + intercept, int(values.max()) + intercept]
        if max(map(abs, ends)) < 1 << 15:
            return np.add(shifted := values.view(np.int16), int(intercept), out=shifted)
    scaled = np.empty(len(values), np.float32)
    for at in range(0, len(values), _CHUNK):
        scaled[at : at + _CHUNK] = values[at : at + _CHUNK] * np.float64(slope) + intercept
    return scaled


def _image(nifti: Nifti1Image, voxels: Array) -> Image:
    affine = _affine(nifti.header)
    affine[:3] *= _MM_PER_UNIT.get(int(nifti.header["xyzt_units"]) & _SPATIAL_UNIT_BITS, 1.0)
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


def nifti_gz_bytes(image: Image, *, with_qform: bool = True) -> bytes:
    nifti = Nifti1Image(image.voxels.T, image.affine, dtype=image.voxels.dtype)
    nifti.set_sform(image.affine, _SCANNER_SPACE)
    nifti.set_qform(image.affine, _SCANNER_SPACE * with_qform)
    nifti.header.set_xyzt_units("mm" if image.spacing_known else "unknown")
    if image.kind == "cine":
        nifti.header.extensions.append(Nifti1Extension("comment", _CINE))
    if image.names:
        comment = _NAMES + msgspec.json.encode(image.names)
        nifti.header.extensions.append(Nifti1Extension("comment", comment))
    with igzip.IGzipFile(None, "wb", 1, packed := io.BytesIO(), mtime=0) as stream:
        nifti.to_stream(stream)
    return packed.getvalue()


def _affine(header: Nifti1Header) -> Array:
    """Choose between the two transforms as ITK does, so that results fit the scan in Slicer."""
    if header["sform_code"] and (not header["qform_code"] or _prefers_sform(header)):
        return np.array(header.get_sform())
    if header["qform_code"]:
        return np.array(header.get_qform())
    return np.asarray(RAS_TO_LPS @ np.diag([*np.abs(header["pixdim"][1:4]), 1]))


def _prefers_sform(header: Nifti1Header) -> bool:
    sform = header.get_sform()
    if header["sform_code"] != _SCANNER_SPACE or not np.linalg.det(np.nan_to_num(sform[:3, :3])):
        return False
    if shear(sform) < _ITK_SHEAR:
        return True
    # ITK takes the qform. Where that only approximates the sform, a result gets the same two.
    (nearest := Nifti1Header()).set_qform(sform)
    return bool(np.allclose(nearest.get_qform(), header.get_qform(), atol=1e-2))


def _comment(header: Nifti1Header, prefix: bytes) -> bytes | None:
    """What follows the prefix in the extension that has it."""
    for extension in header.extensions:
        content = extension.get_content()
        if isinstance(content, bytes) and content.startswith(prefix):
            return content.removeprefix(prefix)
    return None
