"""The `segadapt` command. Its options and their defaults are those of the verbs."""

import atexit
import gc
import inspect
import io
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

import SegmentationCore as core
from SegmentationCore import tables
from SegmentationCore.errors import SOME_CASES_FAILED, exit_status
from SegmentationCore.events import ignore
from SegmentationCore.metrics.results import Evaluation
from SegmentationCore.models.starters import STARTERS
from SegmentationCore.results import (
    DemoResult,
    GazeResult,
    SegmentationResult,
    StudyResult,
    TrainingResult,
)
from SegmentationCore.studies.tables import overview
from SegmentationCore.team import TEAM
from SegmentationCore.terminal import live_progress, say, show
from SegmentationCore.tracking.options import ROLES

# Each argument's type on the command line, placeholder and help.
_OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "file": (Path, "FILE", "A study file, or the name of one that comes with SegAdapt."),
    "data": (Path, "DIR", "What the study's paths start from. By default, its own folder."),
    "images": (Path, "PATH", "A scan, a DICOM folder, or a folder of either."),
    "labels": (Path, "PATH", "Label maps, named as their cases are."),
    "predictions": (Path, "PATH", "Predicted label maps, such as the folder that segment wrote."),
    "model": (Path, "MODEL", f"A file from pretrain or adapt, or {' or '.join(STARTERS)}."),
    "modality": (str, "mr|ct|echo", "What kind of scans these are."),
    "names": (str, "NAME,...", "Names of the label values in rising order, or VALUE=NAME,..."),
    "absent": (list[str], "[CASE:]NAME", "A structure that is absent where it is not labelled."),
    "val_images": (Path, "PATH", "Scans on which to score the finished model."),
    "val_labels": (Path, "PATH", "Their label maps."),
    "series": (str, "TEXT", "In DICOM studies: a series' number, UID or part of its description."),
    "template": (Path, "PATH", "A scan of the same modality, to register the others to."),
    "preset": (str, "fast|full|paper", "By default, fast on a CPU and full on a GPU."),
    "echo": (bool, None, "Show echo with simulated gaze, instead of MRI to CT."),
    "minutes": (float, "N", "Take about this long, instead of a set number of steps."),
    "seed": (int, "N", "Seed of all randomness."),
    "device": (str, "auto|cpu|cuda[:N]", "Where the networks run."),
    "settings": (list[str], "KEY=VALUE", "Change a setting. May be repeated."),
    "translated": (bool, None, "Also write source-like images to DIR/translated."),
    "format": (
        str,
        "auto|nifti|seg.nrrd|dicom-seg",
        "Of the label maps. auto is PNG for pictures, else NIfTI.",
    ),
    "json": (Path, "FILE", "Also write every score to this file."),
    "label_map": (list[str], "TRUE=PREDICTED,...", "Score these pairs of label values only."),
    "against": (Path, "PATH", "Other predictions, for a paired test."),
    "gaze": (list[Path], "PATH", "Heatmaps, or tables of gaze on the images. May be repeated."),
    "looked_at": (
        str,
        "NAME|VALUE",
        "The structure that the reader looked at. By default, the wall.",
    ),
    "recording": (list[Path], "PATH", "A tracker's export, or a folder of them. May be repeated."),
    "reading_log": (Path, "FILE", "Which image was where on the screen, and when."),
    "columns": (list[str], "ROLE=HEADING,...", f"Roles: {', '.join(ROLES)}."),
    "time_unit": (str, "s|ms|us", "By default, from the heading or the sampling rate."),
    "coordinates": (str, "pixels|normalised|percent", "By default, from the format or the values."),
    "origin": (str, "top-left|bottom-left", "Where x and y are 0."),
    "screen": (str, "WIDTHxHEIGHT", "The screen's size in pixels."),
    "clock_offset": (
        str,
        "MS|start",
        "The tracker's time when the log's was 0. By default, from the log's targets, or 0.",
    ),
    "pool_frames": (float, "N", "How far the frames of a moving loop share their gaze."),
    "overwrite": (bool, None, "Replace models, edited results and other files."),
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_OUT_MODEL = (Path, "MODEL", "The .safetensors file to write. The report goes beside it.")
_OUT_FOLDER = (Path, "DIR", "The folder to write to.")

app = typer.Typer(
    help="Adapt a segmentation model to your own unlabelled scans.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    # A log file on Windows may have no way to spell a case's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Searching torch's objects for cycles, while it loads and at exit, takes half a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app(prog_name="segadapt")
    except (core.InputError, core.TrainingError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(exit_status(error))


def _add_command(
    verb: Callable[..., Any],
    present: Callable[[Any], None],
    *,
    out: tuple[Any, str, str] = _OUT_FOLDER,
    required: tuple[str, ...] = (),
) -> None:
    def command(**arguments: Any) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        if "settings" in given:
            given["settings"] = dict(item.partition("=")[::2] for item in given["settings"])
        TEAM.join()
        if verb not in (core.pretrain, core.adapt, core.segment):
            TEAM.disband()
        with live_progress() if TEAM.leads else nullcontext(ignore) as listener:
            result = verb(**given, listener=listener)
        present(result)

    parameters = []
    for name, parameter in inspect.signature(verb).parameters.items():
        if name != "listener":
            kind, placeholder, text = out if name == "out" else _OPTIONS[name]
            flag = "--set" if name == "settings" else f"--{name.replace('_', '-')}"
            option = typer.Option(flag, metavar=placeholder, help=text)
            if parameter.kind is not parameter.KEYWORD_ONLY:
                option = typer.Argument(metavar=placeholder, help=text)
            default = parameter.empty if name in required else parameter.default
            parameters.append(
                parameter.replace(
                    annotation=Annotated[kind, option], default=None if default == () else default
                )
            )
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(verb.__name__, help=(verb.__doc__ or "").partition("\n")[0])(command)


def _present_training(result: TrainingResult) -> None:
    if result.validation:
        show(tables.scores(result.validation, "Validation"))
    say(f"Model: {result.model}\nReport: {result.report}")


def _present_segmentation(result: SegmentationResult) -> None:
    show(tables.segmented_sizes(result.cases.values()))
    say(f"Report: {result.report}")
    if result.failed:
        raise typer.Exit(SOME_CASES_FAILED)


def _present_evaluation(evaluation: Evaluation) -> None:
    show(tables.scores(evaluation))
    if evaluation.against:
        show(tables.comparison(evaluation))


def _present_gaze(result: GazeResult) -> None:
    say(f"Heatmaps: {result.report.parent}\nOverlays: {result.report}")


def _present_study(result: StudyResult) -> None:
    show(overview(result))
    say(f"Report: {result.report}")


def _present_demo(result: DemoResult) -> None:
    show(tables.demo_scores(result))
    say(f"Report: {result.report.resolve()}")


_add_command(core.demo, _present_demo)
_add_command(core.pretrain, _present_training, out=_OUT_MODEL)
_add_command(core.adapt, _present_training, out=_OUT_MODEL)
_add_command(core.segment, _present_segmentation, required=("out",))
_add_command(core.evaluate, _present_evaluation)
_add_command(core.gaze, _present_gaze)
_add_command(core.study, _present_study)


@app.command(help=core.info.__doc__)
def info(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help=_OPTIONS["model"][2])],
    json: Annotated[bool, typer.Option("--json", help="Print all of it as JSON.")] = False,
) -> None:
    description = core.info(model)
    if json:
        typer.echo(msgspec.json.format(msgspec.json.encode(description)))
    else:
        show(tables.model_summary(description))


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"SegAdapt {core.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
