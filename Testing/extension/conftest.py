import sys
from importlib.util import find_spec

import pytest

from Testing import slicer_host
from Testing.helpers import ROOT

if find_spec("slicer"):
    slicer_host.start()
    MODULES = {
        name: slicer_host.load_modules(ROOT / name)[name]
        for name in ("SFDASegmentation", "GazeEchoAdapt")
    }
else:
    # slicer-core has no build for the latest Pythons.
    collect_ignore_glob = ["*"]


@pytest.fixture(autouse=True)
def scene(monkeypatch):
    """Emptied afterwards. Qt and VTK only print what a callback raises, so this raises it."""
    import slicer

    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda kind, error, trace: errors.append(error))
    yield slicer.mrmlScene
    slicer.mrmlScene.Clear(0)
    if errors:
        raise errors[0]


@pytest.fixture
def logic():
    return MODULES["SFDASegmentation"].SFDASegmentationLogic()


@pytest.fixture
def echo_logic():
    return MODULES["GazeEchoAdapt"].GazeEchoAdaptLogic()


@pytest.fixture
def open_panel():
    from Testing.slicer_host.user import User

    users = []
    yield lambda name: users.append(User(MODULES[name])) or users[-1]
    for user in users:
        user.close()
