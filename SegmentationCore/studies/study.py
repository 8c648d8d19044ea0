"""`study`: a study file to tables that compare its variants."""

from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, ignore
from SegmentationCore.outputs import PathLike, check_outputs
from SegmentationCore.results import StudyResult
from SegmentationCore.settings import check_device


def study(
    file: PathLike,
    *,
    out: PathLike,
    data: PathLike | None = None,
    device: str = "auto",
    overwrite: bool = False,
    listener: Listener = ignore,
) -> StudyResult:
    """Train and score variants of a method over seeds, and compare them.

    Whatever `out` already holds is not done again.
    """
    from SegmentationCore.studies.data import Archive
    from SegmentationCore.studies.plan import SHIPPED, read_plan
    from SegmentationCore.studies.runner import Runner
    from SegmentationCore.studies.steps import Steps

    plan = read_plan(SHIPPED.get(str(file)) or Path(file).expanduser())
    folder, problems = Path(out).expanduser(), Problems()
    check_device(device)
    outputs = dict.fromkeys(StudyResult.files(folder, plan.name), "")
    check_outputs(outputs, inputs=[plan.path], overwrite=overwrite, problems=problems)
    problems.refuse_if_any()
    root = Path(data).expanduser() if data else Path() if str(file) in SHIPPED else plan.path.parent
    steps = Steps(
        folder=folder,
        archive=Archive(root, plan.shared.ignore),
        complete_labels=plan.shared.complete_labels,
        device=device,
        listener=listener,
    )
    runner = Runner(plan, steps)
    runs = list(runner.runs())

    from SegmentationCore.studies.writing import write_study

    return write_study(plan, runner, steps, runs)
