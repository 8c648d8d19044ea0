import pickle

import filelock
import hypothesis
import pytest

import SegmentationCore as core
from SegmentationCore.images.echo_phantoms import echo_phantom
from SegmentationCore.images.phantoms import NAMES, phantom
from Testing.helpers import DATA, SMALL_ECHO_MODEL, SMALL_MODEL, write

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=25, database=None
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip(f"real data is not at {DATA}; set SEGADAPT_DATA")
    return DATA


@pytest.fixture(scope="session")
def phantoms(tmp_path_factory):
    """`mr` and `ct`, each with `images` and `labels`. Tests must not write here."""
    root = tmp_path_factory.mktemp("phantoms")
    for modality, patients in (("mr", range(1, 5)), ("ct", range(5, 7))):
        for patient in patients:
            for folder, image in zip(("images", "labels"), phantom(modality, patient), strict=True):
                write(root / modality / folder / f"case_{patient}.nii.gz", image)
    return root


@pytest.fixture(scope="session")
def train_once(tmp_path_factory, request):
    """Calls a verb in whichever of the test processes needs its model first."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if hasattr(request.config, "workerinput") else own

    def train(verb, name, **arguments):
        with filelock.FileLock(shared / f"{name}.lock"):
            if not (result := shared / f"{name}.pickle").exists():
                out = shared / name / f"{name}.safetensors"
                result.write_bytes(pickle.dumps(verb(**arguments, out=out)))
        return pickle.loads(result.read_bytes())

    return train


@pytest.fixture(scope="session")
def pretrained(phantoms, train_once):
    return train_once(
        core.pretrain,
        "source",
        images=phantoms / "mr" / "images",
        labels=phantoms / "mr" / "labels",
        val_images=phantom("mr", 20)[0],
        val_labels=phantom("mr", 20)[1],
        modality="mr",
        names=NAMES,
        preset="fast",
        settings=SMALL_MODEL | {"steps": 500},
    )


@pytest.fixture(scope="session")
def adapted(pretrained, phantoms, train_once):
    return train_once(
        core.adapt,
        "adapted",
        model=pretrained.model,
        images=phantoms / "ct" / "images",
        modality="ct",
        preset="fast",
        settings={"steps": 150, "rounds": 2},
    )


@pytest.fixture(scope="session")
def echo_teacher(train_once):
    frames, labels = zip(*(echo_phantom("source", n, n % 2) for n in range(24)), strict=True)
    return train_once(
        core.pretrain,
        "teacher",
        images=frames[4:],
        labels=labels[4:],
        val_images=frames[:4],
        val_labels=labels[:4],
        modality="echo",
        names="cavity,wall,atrium",
        preset="fast",
        settings=SMALL_ECHO_MODEL | {"steps": 400},
    )
