import hashlib
import json
import shutil

import pandas as pd
import pytest

import SegmentationCore as core
from SegmentationCore.events import Notice, Progress
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.images.phantoms import phantom
from SegmentationCore.studies.plan import SHIPPED, read_plan
from Testing.helpers import write, write_hmc_qu

STUDY = """
seeds = [0, 1]

[source]
images = "mr/images"
labels = "mr/labels"
modality = "mr"
names = ["liver", "right_kidney", "left_kidney", "spleen"]
cases = "case_1"

[target]
images = "ct/images/case_5.nii.gz"
modality = "ct"

[test]
images = "test/images"
labels = "test/labels"

[pretrain.settings]
steps = 20
widths = [8, 8]
window = [32, 48]
pixel_spacing = 8
slice_spacing = 12

[adapt.settings]
steps = 2
rounds = 1
keep = "last"

[variants.Source]
method = "source"

[variants."=<b>|Adapted"]
"""


@pytest.fixture
def file(phantoms, tmp_path):
    shutil.copytree(phantoms, tmp_path, dirs_exist_ok=True)
    for patient in (7, 8):
        for folder, image in zip(("images", "labels"), phantom("ct", patient), strict=True):
            write(tmp_path / "test" / folder / f"case_{patient}.nii.gz", image)
    (tmp_path / "own.toml").write_text(STUDY)
    return tmp_path / "own.toml"


def test_a_stopped_study_resumes_and_its_variants_share_the_source_model(file, tmp_path):
    def stop(event):
        if isinstance(event, Notice) and "seed 1" in event.text:
            raise KeyboardInterrupt

    out, events = tmp_path / "out", []
    with pytest.raises(KeyboardInterrupt):
        core.study(file, out=out, listener=stop)
    result = core.study(file, out=out, listener=events.append)
    steps = [e.total for e in events if isinstance(e, Progress) and e.stage == "Training"]
    assert steps == [20] * 20 + [2] * 2

    record = json.loads((out / "own.json").read_text())
    assert record["versions"]["SegAdapt"] == core.__version__
    models = {path.name: path for path in (out / "models").glob("*.safetensors")}
    assert len(models) == len(record["models"]) == 4
    for entry in record["models"]:
        assert hashlib.sha256(models[entry["file"]].read_bytes()).hexdigest() == entry["sha256"]

    def dice(entry):
        images, labels = (tmp_path / "test" / part for part in ("images", "labels"))
        cases = core.segment(model=models[entry["file"]], images=images, modality="ct").cases
        found = {name: case.labels for name, case in cases.items()}
        return core.evaluate(predictions=found, labels=labels).mean.dice

    table = pd.read_csv(out / "own.csv").query("metric == 'dice' and structure.isna()")
    by_hand = [dice(entry) for entry in record["models"] if entry["variant"] == "Source"]
    assert 0 < table["mean"].iloc[0] == pytest.approx(sum(by_hand) / 2)
    assert list(table.variant) == ["Source", "'=<b>|Adapted"]
    assert r"| =\<b>\|Adapted |" in (out / "own.md").read_text("utf-8")
    assert result.report.read_text("utf-8").count("<figcaption>=&lt;b&gt;|Adapted<") == 2

    write(tmp_path / "ct" / "images" / "case_5.nii.gz", phantom("ct", 20)[0])
    file.write_text(STUDY.replace("[0, 1]", "[0]"))
    core.study(file, out=out)
    assert len(list((out / "models").glob("*.safetensors"))) == 5


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rounds = 1", "round = 1", "no setting 'round'"),
        ("[target]", "[target]\nlabels = 'test/labels'", "unknown field `labels`"),
        ('method = "source"', "test.cases = '7'", "unknown field `test`"),
        ('"test/images"', r'"C:\data"', "single quotes"),
        ("ct/images/case_5", "ct/images/case_9", "case_9.nii.gz does not exist"),
        ('"case_1"', '"(case"', "no regular expression"),
        ("seeds", "reference = 'Best'\nseeds", "no variant 'Best'"),
        ("seeds", "extends = 'own.toml'\nseeds", "extends itself"),
        ('"test/', '"mr/', "both source and test"),
    ],
)
def test_mistakes_are_refused_before_any_training(file, tmp_path, old, new, cause):
    file.write_text(STUDY.replace(old, new))
    with pytest.raises(core.InputError, match=cause):
        core.study(file, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (path := tmp_path / "own.toml").write_text(
        STUDY.replace("Source]", '"Größe"]'), encoding, newline="\r\n"
    )
    assert next(iter(read_plan(path).variants)) == "Größe"


@pytest.mark.parametrize("name", SHIPPED)
def test_the_variants_of_a_shipped_study_all_differ(name):
    variants = read_plan(SHIPPED[name]).variants.values()
    kinds = {(v.method, v.adapt.resolved("adapt", v.target.modality)) for v in variants}
    assert len(kinds) == len(variants) > 1


def test_the_abdomen_baselines_on_a_folder_shaped_like_amos(tmp_path):
    names = {"0": "background", "1": "liver", "2": "right kidney", "3": "left kidney"}
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": names | {"14": "bladder"}}))
    for part, number in (("Tr", 1), ("Tr", 507), ("Va", 8), ("Va", 13), ("Va", 544)):
        scan, labels = phantom("ct" if number < 500 else "mr", number)
        labels.voxels[labels.voxels == 4] = 14
        write(tmp_path / f"images{part}" / f"amos_{number:04}.nii.gz", scan)
        write(tmp_path / f"labels{part}" / f"amos_{number:04}.nii.gz", labels)
    (file := tmp_path / "small.toml").write_text("""
        extends = "abdomen-baselines"
        adapt.settings.steps = 1
        [pretrain.settings]
        steps = 3
        widths = [4, 4]
        window = [32, 32]
        pixel_spacing = 10
        slice_spacing = 20
        """)
    result = core.study(file, out=tmp_path / "out")
    assert {f.structure for f in result.figures} == {"liver", "right kidney", "left kidney", None}
    assert {f.patients for f in result.figures if f.metric == "dice"} == {2}
    record = json.loads((tmp_path / "out" / "small.json").read_text())
    folds = [m["lineage"] for m in record["models"] if m["variant"].startswith("Supervised")]
    assert [(first["modality"], first["cases"]) for (first,) in folds] == [("ct", 1)] * 2


def test_the_echo_paper_on_folders_shaped_like_camus_and_hmc_qu(tmp_path):
    folder = tmp_path / "CAMUS_public" / "database_nifti" / "patient0001"
    for view in ("2CH_ED", "4CH_half_sequence"):
        for ending, image in zip(("", "_gt"), echo_phantom("source", 1), strict=True):
            write(folder / f"patient0001_{view}{ending}.nii.gz", image)
    write_hmc_qu(tmp_path / "hmcqu-dataset", {"a": 50, "b": 51}, first=2, count=3)
    (file := tmp_path / "small.toml").write_text("""
        extends = "echo-paper"
        pretrain.settings = {steps = 3, widths = [4, 4], window = [32, 32], batch_size = 2}
        adapt.settings = {steps = 2, batch_size = 2}
        variants.Supervised.method = "supervised"
        """)
    result = core.study(file, out=tmp_path / "out")
    assert {(f.structure, f.patients) for f in result.figures if f.metric == "dice"} == {
        ("wall", 2),
        (None, 2),
    }
    assert "gaze is simulated" in result.report.read_text("utf-8")
    record = json.loads((tmp_path / "out" / "small.json").read_text())
    adapted = [m["lineage"] for m in record["models"] if m["variant"] == "Adapted"]
    assert [(s["cases"], a["gazed_cases"], a["labelled_cases"]) for s, a in adapted] == [
        (1, 3, 0)
    ] * 2
