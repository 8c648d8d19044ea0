"""`demo`: the whole workflow on generated phantoms."""

from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, Notice, ignore
from SegmentationCore.images.phantoms import NAMES, phantom
from SegmentationCore.images.writing import image_bytes
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.outputs import PathLike, check_outputs, write_result
from SegmentationCore.results import DemoResult, TrainingResult
from SegmentationCore.settings import Modality
from SegmentationCore.verbs.adapt import adapt
from SegmentationCore.verbs.evaluate import evaluate
from SegmentationCore.verbs.pretrain import pretrain
from SegmentationCore.verbs.segment import segment

# Each set's modality, patients, and whether it has labels.
_SETS: dict[str, tuple[Modality, range, bool]] = {
    "mri": ("mr", range(1, 9), True),
    "ct": ("ct", range(9, 15), False),
    "ct_test": ("ct", range(15, 18), True),
}
_SMALL_MODEL = {
    "pixel_spacing": 4.0,
    "slice_spacing": 6.0,
    "slice_gap": 1,
    "window": (64, 80),
    "widths": (16, 32, 48, 64),
}
_PRETRAINING_STEPS = 900
_ADAPTATION_STEPS = 450
_MADE_FROM = "demo"


def demo(
    *,
    out: PathLike = "segadapt-demo",
    minutes: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    listener: Listener = ignore,
) -> DemoResult:
    """Pre-train on generated MRI, adapt to generated CT, then segment and score."""
    out = Path(out).expanduser()
    source, adapted = out / "source.safetensors", out / "adapted.safetensors"
    files = _phantom_files(out)
    models = [path for model in (source, adapted) for path in (model, model.with_suffix(".html"))]
    problems = Problems()
    check_outputs(
        dict.fromkeys([*files, *models], _MADE_FROM),
        inputs=[],
        overwrite=overwrite,
        problems=problems,
    )
    problems.refuse_if_any()
    for path, content in files.items():
        write_result(path, content, _MADE_FROM)

    listener(Notice("1 of 3: pre-training on labelled MRI phantoms."))
    pretraining = pretrain(
        images=out / "mri" / "images",
        labels=out / "mri" / "labels",
        modality="mr",
        names=NAMES,
        out=source,
        preset="fast",
        minutes=minutes and minutes * 0.6,
        settings=_SMALL_MODEL | ({} if minutes else {"steps": _PRETRAINING_STEPS}),
        device=device,
        overwrite=True,
        listener=listener,
    )
    _mark_as_demo(pretraining)
    listener(Notice("2 of 3: adapting to CT phantoms, without their labels or the MRI."))
    adaptation = adapt(
        model=source,
        images=out / "ct" / "images",
        modality="ct",
        out=adapted,
        preset="fast",
        minutes=minutes and minutes * 0.4,
        settings={"rounds": 3} | ({} if minutes else {"steps": _ADAPTATION_STEPS}),
        device=device,
        overwrite=True,
        listener=listener,
    )
    _mark_as_demo(adaptation)
    listener(Notice("3 of 3: segmenting and scoring CT phantoms that neither step saw."))

    def score(model: Path) -> Evaluation:
        predictions = out / f"{model.stem}_predictions"
        segment(
            model=model,
            images=out / "ct_test" / "images",
            out=predictions,
            modality="ct",
            translated=True,
            device=device,
            overwrite=overwrite,
            listener=listener,
        )
        return evaluate(predictions=predictions, labels=out / "ct_test" / "labels")

    return DemoResult(score(source), score(adapted), adaptation.report)


def _mark_as_demo(result: TrainingResult) -> None:
    """The next demo may replace these, but not a model of the user's with the same name."""
    for path in (result.model, result.report):
        write_result(path, path.read_bytes(), _MADE_FROM)


def _phantom_files(out: Path) -> dict[Path, bytes]:
    files = {}
    for folder, (modality, patients, labelled) in _SETS.items():
        for patient in patients:
            scan, labels = phantom(modality, patient)
            name = f"phantom_{patient:02}.nii.gz"
            files[out / folder / "images" / name] = image_bytes(scan)
            if labelled:
                files[out / folder / "labels" / name] = image_bytes(labels)
    return files
