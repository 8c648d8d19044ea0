"""AVI and MP4 cines."""

from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError, damaged
from SegmentationCore.geometry.image import Image, without_geometry


def read_video(path: Path) -> Image:
    try:
        import av
    except ImportError as error:
        raise InputError(f"{path} is a video, which needs PyAV: run `pip install av`.") from error
    try:
        # From a stream, because FFmpeg would take some file names for addresses.
        with path.open("rb") as file, av.open(file, "r") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            frames = np.stack([f.to_ndarray(format="gray") for f in container.decode(stream)])
            rate = stream.average_rate
    except (av.FFmpegError, OSError, IndexError, ValueError) as error:
        raise damaged(path) from error
    return without_geometry(frames, kind="cine", frame_ms=float(1000 / rate) if rate else None)
