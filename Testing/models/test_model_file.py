import json

import pytest
import safetensors.torch
import torch
from safetensors import safe_open

from SegmentationCore import InputError
from SegmentationCore.models.weights import load_model, model_bytes
from Testing.helpers import untrained_model


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "model.safetensors").write_bytes(model_bytes(untrained_model()))
    return path


def edit_description(path, change):
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["segadapt"])
    change(description)
    weights = safetensors.torch.load(path.read_bytes())
    path.write_bytes(safetensors.torch.save(weights, {"segadapt": json.dumps(description)}))


def test_a_model_comes_back_whole(path):
    saved, loaded = untrained_model(), load_model(path)
    assert loaded.description == saved.description
    torch.testing.assert_close(loaded.networks.state_dict(), saved.networks.state_dict())


def test_a_newer_format_is_refused_as_such(path):
    edit_description(path, lambda description: description.update(format_version=99, stages="new"))
    with pytest.raises(InputError, match="newer SegAdapt"):
        load_model(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-10]),
        lambda path: edit_description(path, lambda d: d["stages"][0]["route"].reverse()),
        lambda path: edit_description(
            path, lambda d: d["stages"][0]["grid"].update(multiple=10**9)
        ),
        lambda path: edit_description(path, lambda d: d["stages"][0]["grid"].update(slice_gap=0)),
        lambda path: safetensors.torch.save_file({"weight": torch.ones(1)}, path),
        lambda path: edit_description(path, lambda d: d["networks"].pop("segmenter")),
        lambda path: edit_description(path, lambda d: d["structures"].pop()),
        lambda path: edit_description(
            path, lambda d: d["networks"]["segmenter"].update(widths=[1024] * 7)
        ),
    ],
)
def test_other_files_are_refused(path, damage):
    damage(path)
    with pytest.raises(InputError, match="damaged or is not a SegAdapt model"):
        load_model(path)


@pytest.mark.parametrize("zipped", [True, False])
def test_a_pickled_model_is_refused_as_such(path, zipped):
    torch.save({"weight": torch.ones(1)}, path, _use_new_zipfile_serialization=zipped)
    with pytest.raises(InputError, match="pickled"):
        load_model(path)


def test_a_trained_model_holds_only_weights_and_no_names(adapted, phantoms):
    content = adapted.model.read_bytes()
    assert b"case_" not in content
    assert phantoms.name.encode() not in content
    assert set(safetensors.torch.load(content)) == set(
        load_model(adapted.model).networks.state_dict()
    )
