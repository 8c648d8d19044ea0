import sys
import types
import zipfile
from importlib import metadata

import pytest

from SegAdaptLib import installer
from SegAdaptLib.errors import JobFailed


def wheel(folder, name, version, needs=""):
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        fields = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        archive.writestr(f"{info}/METADATA", fields + (needs and f"Requires-Dist: {needs}\n"))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")


@pytest.fixture
def requirements(tmp_path, monkeypatch):
    monkeypatch.setattr(installer, "REQUIREMENTS", tmp_path / "requirements.txt")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    return installer.REQUIREMENTS


def test_first_use_installs_offline_and_replaces_no_package(open_panel, requirements, tmp_path):
    requirements.write_text("numpy>=1\nsegadapt_test_package>=2\n")
    user, wheels = open_panel("SFDASegmentation"), tmp_path / "my wheels"
    wheel(wheels, "numpy", "99")
    wheel(wheels, "segadapt_test_package", "3", needs="numpy>=99")
    user.fill({"Offline folder": wheels})
    assert "could not be installed" in user.press("Install")
    assert user.module.panel is None

    wheel(wheels, "segadapt_test_package", "2")
    user.press("Install")
    assert metadata.version("segadapt_test_package") == "2"
    assert not list((tmp_path / "site").glob("numpy*"))
    user.wait_until(user.module.panel.widget.isVisible, seconds=5)
    assert user.button("Apply").isEnabled()


def test_torch_comes_through_the_pytorch_extension(requirements, tmp_path, monkeypatch):
    requirements.write_text("torch>=99\n")
    with pytest.raises(JobFailed, match="install that in the Extensions Manager"):
        installer.install()

    class PyTorchUtilsLogic:
        def installTorch(self, torchVersionRequirement):
            print(f"Collecting torch{torchVersionRequirement}")
            wheel(tmp_path, "torch", "99")
            zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")

    extension, log = types.SimpleNamespace(PyTorchUtilsLogic=PyTorchUtilsLogic), []
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension)
    with pytest.raises(JobFailed, match="All is installed, but torch changed: restart"):
        installer.install(log=log.append)
    assert (log[-1], installer.missing()) == ("Collecting torch>=99", [])
