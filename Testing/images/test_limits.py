import gzip
import subprocess
import sys

import nibabel
import numpy as np
import pytest

from SegmentationCore import Image
from Testing.helpers import write_series

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from SegmentationCore import InputError
from SegmentationCore.images.sources import find_sources
from SegmentationCore.tracking.text_table import read_text
from pathlib import Path
for path in map(Path, sys.argv[1:]):
    try:
        if path.suffix == ".csv":
            read_text(path)
        else:
            find_sources(path, modality=None if path.is_dir() else "echo")[0].load()
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_huge_files_are_refused_from_their_headers_under_a_memory_cap(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4000)))
    (tmp_path / "b.nrrd").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 64 64 20000\nencoding: raw\n\n"
    )
    (tmp_path / "c.mha").write_text(
        "NDims = 3\nDimSize = 2000 2000 2000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n"
    )
    np.lib.format.open_memmap(tmp_path / "d.npy", "w+", np.uint8, (10_001, 8, 8))
    with (tmp_path / "e.csv").open("wb") as file:
        file.truncate(3 << 30)
    write_series(tmp_path / "f", Image(np.zeros((2, 2, 2)), np.eye(4)), Rows=40_000, Columns=40_000)
    paths = sorted(tmp_path.iterdir())
    lines = subprocess.check_output([sys.executable, "-c", PROGRAM, *paths], text=True).splitlines()
    assert [line.partition(" is too large")[0] for line in lines] == list(map(str, paths))
