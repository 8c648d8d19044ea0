"""AVI and MP4 cines."""

from pathlib import Path

import numpy as np

from SegmentationCore.errors import InputError
from SegmentationCore.geometry.image import Image, without_geometry
from SegmentationCore.images.limits import check_size


def read_video(path: Path) -> Image:
    try:
        import av
    except ImportError as error:
        raise InputError(f"{path} is a video, which needs PyAV: run `pip install av`.") from error
    # From a stream, because FFmpeg would take some file names for addresses.
    with path.open("rb") as file, av.open(file, "r") as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        size, decoded = (stream.codec_context.width, stream.codec_context.height), []
        check_size([*size, stream.frames], path)
        for frame in container.decode(stream):
            decoded.append(frame.to_ndarray(format="gray"))
            # Not every header counts its frames.
            check_size([*size, len(decoded)], path)
        frames = np.stack(decoded)
        rate = stream.average_rate
    return without_geometry(frames, kind="cine", frame_ms=float(1000 / rate) if rate else None)
