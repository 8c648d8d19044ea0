"""`demo`: the whole workflow on generated phantoms."""

from pathlib import Path

from SegmentationCore.errors import Problems
from SegmentationCore.events import Listener, Notice, ignore
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.outputs import PathLike, check_outputs, write_result
from SegmentationCore.results import DemoResult, TrainingResult
from SegmentationCore.verbs.adapt import adapt
from SegmentationCore.verbs.evaluate import evaluate
from SegmentationCore.verbs.pretrain import pretrain
from SegmentationCore.verbs.segment import segment

_MADE_FROM = "demo"


def demo(
    *,
    echo: bool = False,
    out: PathLike | None = None,
    minutes: float | None = None,
    device: str = "auto",
    overwrite: bool = False,
    listener: Listener = ignore,
) -> DemoResult:
    """Pre-train on generated scans, adapt to others that differ, then segment and score."""
    from SegmentationCore.runs.demo_plans import ABDOMEN, ECHO

    plan = ECHO if echo else ABDOMEN
    folder = Path(out or plan.folder).expanduser()
    source, adapted = folder / "source.safetensors", folder / "adapted.safetensors"
    files = {folder / name: content for name, content in plan.files()}
    models = [path for model in (source, adapted) for path in (model, model.with_suffix(".html"))]
    problems = Problems()
    outputs = dict.fromkeys([*files, *models], _MADE_FROM)
    check_outputs(outputs, inputs=[], overwrite=overwrite, problems=problems)
    problems.refuse_if_any()
    for path, content in files.items():
        write_result(path, content, _MADE_FROM)

    listener(Notice(f"1 of 3: pre-training on labelled {plan.source}."))
    pretraining = pretrain(
        images=folder / "source" / "images",
        labels=folder / "source" / "labels",
        modality=plan.modalities[0],
        names=plan.names,
        out=source,
        preset="fast",
        minutes=minutes and minutes * 0.6,
        settings=plan.model | ({} if minutes else {"steps": plan.steps[0]}),
        device=device,
        overwrite=True,
        listener=listener,
    )
    _mark_as_demo(pretraining)
    listener(Notice(f"2 of 3: adapting to {plan.target}, without labels or the source's scans."))
    adaptation = adapt(
        model=source,
        images=folder / "target" / "images",
        gaze=folder / "target" / "simulated_gaze.csv" if echo else None,
        modality=plan.modalities[1],
        out=adapted,
        preset="fast",
        minutes=minutes and minutes * 0.4,
        settings={} if minutes else {"steps": plan.steps[1]},
        device=device,
        overwrite=True,
        listener=listener,
    )
    _mark_as_demo(adaptation)
    listener(Notice("3 of 3: segmenting and scoring phantoms that neither step saw."))

    def score(model: Path) -> Evaluation:
        predictions = folder / f"{model.stem}_predictions"
        segment(
            model=model,
            images=folder / "test" / "images",
            out=predictions,
            modality=plan.modalities[1],
            translated=not echo,
            device=device,
            overwrite=overwrite,
            listener=listener,
        )
        return evaluate(predictions=predictions, labels=folder / "test" / "labels")

    title = f"Scores on held-out phantoms, after adapting to {plan.target}"
    return DemoResult(title, score(source), score(adapted), adaptation.report)


def _mark_as_demo(result: TrainingResult) -> None:
    """The next demo may replace these, but not a model of the user's with the same name."""
    for path in (result.model, result.report):
        write_result(path, path.read_bytes(), _MADE_FROM)
