"""`gaze`: an eye tracker's recording to a heatmap for each frame."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, ignore
from SegmentationCore.images.cases import inspect_cases
from SegmentationCore.images.sources import Images
from SegmentationCore.outputs import PathLike
from SegmentationCore.results import GazeResult
from SegmentationCore.tracking.options import parse_options


def gaze(
    *,
    recording: PathLike | Sequence[PathLike],
    images: Images,
    out: PathLike,
    reading_log: PathLike | None = None,
    columns: str | Iterable[str] | Mapping[str, str] = (),
    time_unit: str | None = None,
    coordinates: str | None = None,
    origin: str = "top-left",
    screen: str | tuple[float, float] | None = None,
    clock_offset: float | str | None = None,
    pool_frames: float = 2.0,
    overwrite: bool = False,
    listener: Listener = ignore,
) -> GazeResult:
    """Turn gaze recordings into heatmaps for adapt, and a sheet on which to check them."""
    from SegmentationCore.runs.gaze_output import write_heatmaps
    from SegmentationCore.tracking.attaching import attach_gaze, find_gaze

    log, problems = None if reading_log is None else Path(reading_log).expanduser(), Problems()
    with problems.gather():
        options = parse_options(
            columns=columns,
            time_unit=time_unit,
            coordinates=coordinates,
            origin=origin,
            screen=screen,
            clock_offset=clock_offset,
            pool_frames=pool_frames,
        )
    with problems.gather():
        files = find_gaze(recording, log)
    cases = inspect_cases(
        images, None, "echo", all_labelled=False, problems=problems, listener=listener
    )
    problems.refuse_if_any()
    tally = attach_gaze(cases, files, options, log)
    listener(tally)
    return write_heatmaps(
        cases, tally, Path(out).expanduser(), [log, *files], overwrite=overwrite, listener=listener
    )
