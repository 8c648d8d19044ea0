"""Every verb through the command line, Python and the Slicer logic.

Run alone, it makes one call: python|slicer VERB ARGUMENTS.json.
"""

import json
import sys
import time


def interfaces(options):
    from Testing.benchmarks.speed.timing import helper, segadapt, timed

    out = options.scratch / "out"
    for title, verb, arguments in _jobs(options.inputs, out):
        flags = {key: value for key, value in arguments.items() if key != "settings"}
        settings = [f"--set={key}={value}" for key, value in arguments.get("settings", {}).items()]
        call = [verb, json.dumps(arguments, default=str)]
        command_line = timed(*segadapt(verb, **flags), *settings, fresh=out)
        python = timed(*helper("interfaces"), "python", *call, fresh=out)
        slicer = float(timed(*helper("interfaces"), "slicer", *call, fresh=out).said)
        yield [title, str(command_line), str(python), f"{slicer:.{2 if slicer < 10 else 0}f} s"]


def _jobs(folder, out):
    from Testing.benchmarks.speed import inputs

    ct = {"model": "abdomen-mr", "modality": "ct", "device": "cpu"}
    for title, images in {
        "a CT of 200 slices": inputs.ct(folder / "ct0.nii.gz", 0, 200),
        "a CT of 1,000 slices": inputs.ct(folder / "long.nii.gz", 5, 1000),
        "a DICOM series of 200": inputs.dicom(folder / "dicom", 0, 200),
        "50 CTs": inputs.batch(folder / "batch50", 50),
    }.items():
        yield f"Segment {title}", "segment", ct | {"images": images, "out": out}
    echo = {"model": "echo-camus", "modality": "echo", "device": "cpu", "out": out}
    yield (
        "Segment a cine of 1,000 frames",
        "segment",
        echo | {"images": inputs.cine(folder / "cine.avi")},
    )
    for kind, count in (("labels", 4), ("labels_13_organs", 13)):
        pair = inputs.label_pair(folder / kind, kind)
        files = {"predictions": pair / "predicted", "labels": pair / "true"}
        yield f"Score {count} organs", "evaluate", files
    gaze = inputs.gaze(folder / "gaze")
    files = {"recording": gaze / "gaze.csv", "reading_log": gaze / "log.csv"}
    yield "Place an hour of gaze at 600 Hz", "gaze", files | {"images": gaze / "frames", "out": out}
    brief = {"device": "cpu", "out": out / "model.safetensors", "settings": {"steps": 20}}
    mri = {name: inputs.ABDOMEN / "mri_train" / name for name in ("images", "labels")}
    yield "Pre-train on 16 MRIs, 20 steps", "pretrain", brief | mri | {"modality": "mr"}
    brief["settings"] = {"steps": 20, "rounds": 1}
    yield "Adapt on a CT, 20 steps", "adapt", ct | brief | {"images": folder / "ct0.nii.gz"}


def _in_slicer(verb, arguments):
    """Prints the time from the call to the result, because Slicer is already open."""
    from Testing import slicer_host

    slicer_host.start()
    from SegAdaptLib.echo_logic import EchoLogic
    from SegAdaptLib.logic import Logic

    is_echo = verb == "gaze" or arguments.get("modality") == "echo"
    logic = (EchoLogic if is_echo else Logic)("SegAdapt")
    started = time.perf_counter()
    getattr(logic, verb)(**arguments).wait()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    interface, verb, arguments = sys.argv[1:]
    if interface == "slicer":
        _in_slicer(verb, json.loads(arguments))
    else:
        import SegmentationCore as core

        getattr(core, verb)(**json.loads(arguments))
