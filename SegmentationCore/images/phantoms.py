"""Generated abdomens, for the demo and the tests."""

import numpy as np

from SegmentationCore.geometry.image import RAS_TO_LPS, Array, Image
from SegmentationCore.settings import Modality

NAMES = {1: "liver", 2: "right_kidney", 3: "left_kidney", 4: "spleen"}

# Centre and radii in mm (left, posterior, superior), then the value in MRI and in CT. Later
# parts cover earlier ones. Bone, fat and bowel change their rank between the two modalities.
_PARTS = {
    "fat": ((0, 0, 0), (155, 108, 1e4), 90, -95),
    "muscle": ((0, 2, 0), (140, 95, 1e4), 170, 50),
    "inner_fat": ((0, -4, 0), (129, 81, 1e4), 110, -85),
    "right_lung": ((-62, -2, 125), (58, 66, 75), 20, -800),
    "left_lung": ((66, 2, 125), (54, 64, 70), 20, -800),
    "bowel": ((10, -45, -62), (66, 24, 34), 520, 25),
    "stomach": ((48, -36, 26), (34, 26, 36), 860, 15),
    "liver": ((-60, -16, 28), (60, 56, 52), 300, 115),
    "spleen": ((92, 28, 32), (24, 36, 38), 640, 125),
    "right_kidney": ((-60, 42, -44), (25, 23, 42), 760, 175),
    "left_kidney": ((56, 44, -34), (25, 23, 42), 760, 175),
    "aorta": ((12, 16, 0), (10, 10, 1e4), 40, 220),
    "spine": ((0, 52, 0), (20, 21, 1e4), 200, 600),
}
_GRIDS = {"mr": ((28, 88, 112), (7.0, 3.0, 3.0)), "ct": ((60, 120, 144), (4.0, 2.5, 2.5))}


def phantom(modality: Modality, seed: int) -> tuple[Image, Image]:
    """A scan and its labels. Each seed is another patient."""
    random = np.random.default_rng(seed)
    shape, spacing = _GRIDS[modality]
    z, y, x = np.meshgrid(
        *((np.arange(n) - (n - 1) / 2) * step for n, step in zip(shape, spacing, strict=True)),
        indexing="ij",
        sparse=True,
    )

    def wave(along: Array) -> Array:
        return np.asarray(np.sin(along / random.uniform(25, 50) + random.uniform(0, 2 * np.pi)))

    build = random.uniform(0.88, 1.04)
    places = ((x + 5 * wave(y)) / build, (y + 5 * wave(x)) / build, z + 6 * wave(x))
    voxels = np.full(shape, 0.0 if modality == "mr" else -1000.0)
    labels = np.zeros(shape, np.uint8)
    values = {name: value for value, name in NAMES.items()}
    for name, (centre, radii, mr, ct) in _PARTS.items():
        variety = 1.0 if name in values or name in ("bowel", "stomach") else 0.1
        moved = centre + random.uniform(-6, 6, 3) * variety
        sized = radii * (1 + random.uniform(-0.15, 0.15, 3) * variety)
        inside = sum(((p - c) / r) ** 2 for p, c, r in zip(places, moved, sized, strict=True)) < 1
        voxels[inside] = (mr if modality == "mr" else ct) * random.uniform(0.9, 1.1)
        labels[inside] = values.get(name, 0)
    if modality == "mr":
        voxels = np.abs(voxels * (1 + 0.12 * wave(y / 3)) + random.normal(0, 15, shape))
    else:
        voxels += random.normal(0, 12, shape)
    affine = RAS_TO_LPS @ np.diag([*spacing[::-1], 1.0])
    return Image(voxels.astype(np.int16), affine), Image(labels, affine)
