import csv
import shutil

import nibabel
import numpy as np
import pydicom
import pytest
from PIL import Image as Picture
from pydicom.data import get_testdata_file

import SegmentationCore as core
from SegmentationCore.events import Losses, Notice
from SegmentationCore.geometry.image import without_geometry
from SegmentationCore.images.echo_phantoms import WALL, echo_phantom, simulated_gaze
from Testing.helpers import SMALL_ECHO_MODEL, cine, dice, write

TARGET = {f"p{n}": echo_phantom("target", n, n % 2) for n in range(30, 46)}
IMAGES = {name: frame for name, (frame, _) in TARGET.items()}


def gaze_table(path, structure=WALL, cases=12):
    rows = [
        f"{name},{x:.1f},{y:.1f}"
        for seed, (name, (_, labels)) in enumerate(list(TARGET.items())[:cases])
        for x, y in simulated_gaze(labels.voxels == structure, seed, samples=100)
    ]
    path.write_text("\n".join(["image,x,y", *rows]))
    return path


def wall_dice(model):
    frames, labels = zip(*(echo_phantom("target", n, n % 2) for n in range(60, 66)), strict=True)
    found = [case.labels for case in core.segment(model=model, images=frames).cases.values()]
    return core.evaluate(predictions=found, labels=labels).labels["wall"].dice


@pytest.fixture
def adapt(echo_teacher, tmp_path):
    def run(steps=2, **options):
        defaults = {"images": IMAGES, "settings": {"steps": steps}, "overwrite": True}
        defaults["device"] = "cpu"  # Only there do equal runs give equal weights.
        events = []
        result = core.adapt(
            model=echo_teacher.model,
            modality="echo",
            out=tmp_path / "student.safetensors",
            listener=events.append,
            **defaults | options,
        )
        return result, events

    return run


def test_the_teacher_learns_and_is_scored_in_pixels(echo_teacher):
    assert echo_teacher.validation.mean.dice > 0.88
    assert echo_teacher.validation.distance_unit == "px"


def test_simulated_gaze_teaches_what_self_training_cannot(adapt, tmp_path):
    without = wall_dice(adapt(200)[0].model)
    result, _ = adapt(200, gaze=gaze_table(tmp_path / "gaze.csv"))
    assert wall_dice(result.model) > without + 0.02
    record = result.description.lineage[-1]
    assert (record.cases, record.gazed_cases, record.labelled_cases) == (16, 12, 0)
    page = result.report.read_text()
    counts = [page.count(f"<figcaption>{text}<") for text in ("Gaze", "Teacher", "Student")]
    assert counts == [12, 16, 16]
    assert page.count("s features</figcaption>") == 32


def test_gaze_that_dwells_in_the_cavity_is_used_only_for_the_cavity(adapt, tmp_path):
    plain = adapt()[0].model.read_bytes()
    result, events = adapt(gaze=gaze_table(tmp_path / "gaze.csv", structure=1))
    assert any(isinstance(e, Notice) and "does not dwell on wall" in e.text for e in events)
    assert result.model.read_bytes() == plain
    result, _ = adapt(gaze=tmp_path / "gaze.csv", looked_at="cavity")
    assert result.description.lineage[-1].gazed_cases == 12


def test_gaze_from_the_wrong_origin_is_not_trained_on(adapt, tmp_path):
    table, maps = gaze_table(tmp_path / "gaze.csv"), tmp_path / "maps"
    core.gaze(recording=table, images=IMAGES, out=maps, origin="bottom-left")
    result, events = adapt(gaze=maps)
    assert any(isinstance(e, Notice) and "upside down" in e.text for e in events)
    assert result.description.lineage[-1].gazed_cases == 0


def test_heatmaps_serve_as_their_table_does(adapt, tmp_path):
    core.gaze(recording=gaze_table(tmp_path / "gaze.csv"), images=IMAGES, out=tmp_path / "maps")
    table, maps = (
        next(e for e in adapt(gaze=tmp_path / name)[1] if isinstance(e, Losses)).values
        for name in ("gaze.csv", "maps")
    )
    assert maps["gaze_likelihood"] == pytest.approx(table["gaze_likelihood"], abs=0.02)
    Picture.new("RGB", (160, 128), "red").save(tmp_path / "maps" / "p30.png")
    with pytest.raises(core.InputError, match=r"p30\.png is in colour"):
        adapt(gaze=tmp_path / "maps")


def test_the_paper_preset_has_the_papers_losses_and_schedule(adapt, echo_teacher, tmp_path):
    result, events = adapt(
        gaze=gaze_table(tmp_path / "gaze.csv"), preset="paper", settings={"epochs": 3}
    )
    losses = next(event for event in events if isinstance(event, Losses)).values
    assert set(losses) == {"gaze_alignment", "gaze_balance", "dice", "cross_entropy"}
    record = result.description.lineage[-1]
    used = [record.settings[key] for key in ("optimiser", "learning_rate", "batch_size", "steps")]
    assert (used, record.kept_round) == (["rmsprop", 1e-5, 32, 3], 1)
    assert result.description.networks == echo_teacher.description.networks


def test_a_partly_labelled_cine_teaches_only_what_it_labels(adapt, tmp_path):
    frames, labels = cine()
    masks = np.where(labels == WALL, 255, 0) * (np.arange(9) % 8 == 0)[:, None, None]
    record = adapt(images=frames, labels=masks)[0].description.lineage[-1]
    assert (record.cases, record.labelled_cases) == (9, 2)
    settings = SMALL_ECHO_MODEL | {"steps": 2}
    source = core.pretrain(
        images=frames,
        labels=masks,
        modality="echo",
        out=tmp_path / "a.safetensors",
        settings=settings,
    )
    assert source.description.lineage[0].cases == 2


def test_pictures_give_pictures_and_a_loop_gives_one_result_with_areas(echo_teacher, tmp_path):
    frames, labels = cine("source")
    write(tmp_path / "in" / "frame.png", without_geometry(frames[0]))
    loop = core.Image(frames, np.diag([0.5, 0.4, 1, 1]))
    write(tmp_path / "in" / "loop.nii.gz", loop)
    result = core.segment(model=echo_teacher.model, images=tmp_path / "in", out=tmp_path / "out")
    assert dice(np.asarray(Picture.open(tmp_path / "out/frame.png")) == 1, labels[0] == 1) > 0.9
    found = nibabel.load(tmp_path / "out" / "loop.nii.gz")
    assert np.allclose(found.affine, loop.affine)
    assert dice(found.get_fdata().T == 1, labels == 1) > 0.9
    with (tmp_path / "out" / "areas" / "loop.csv").open() as file:
        areas = [float(row["cavity_cm2"]) for row in csv.DictReader(file)]
    assert areas == pytest.approx((found.get_fdata() == 1).sum(axis=(0, 1)) * 0.002, abs=0.01)
    assert areas == sorted(areas, reverse=True)
    assert "Areas over time" in result.report.read_text()

    shifted = loop.with_voxels(np.roll(labels, 2, axis=2))
    in_mm = core.evaluate(predictions=result.cases["loop"].path, labels=shifted)
    in_px = core.evaluate(predictions=result.cases["loop"].path, labels=shifted.voxels)
    assert (in_mm.distance_unit, in_mm.mean.assd) == ("mm", pytest.approx(in_px.mean.assd))


def test_each_dicom_loop_is_a_case_and_doppler_is_listed(echo_teacher, adapt, tmp_path):
    (study := tmp_path / "study").mkdir()
    for name in ("1.2.3", "1.2.4"):
        shutil.copy(get_testdata_file("examples_ybr_color.dcm", download=False), study / name)
    header = pydicom.dcmread(study / name)
    header.SequenceOfUltrasoundRegions[0].RegionSpatialFormat = 3
    header.save_as(study / "doppler.dcm")
    result = core.segment(model=echo_teacher.model, images=study)
    statuses = {name: case.status for name, case in result.cases.items()}
    assert (statuses, result.failed) == ({"1.2.3": "ok", "1.2.4": "ok", "doppler": "skipped"}, [])
    assert any(isinstance(e, Notice) and "doppler.dcm" in e.text for e in adapt(images=study)[1])


def test_echo_and_volume_models_do_not_mix(echo_teacher, pretrained, tmp_path):
    with pytest.raises(core.InputError, match="cannot take echo"):
        core.segment(model=pretrained.model, images=IMAGES, modality="echo")
    with pytest.raises(core.InputError, match="not a single 3D volume"):
        core.segment(model=pretrained.model, images=IMAGES)
