import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from SegAdaptLib.installer import REQUIREMENTS
from SegmentationCore.images.echo_phantoms import echo_phantom
from Testing.helpers import ROOT, write
from Utilities import archive


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extension")
    zipfile.ZipFile(archive.build(folder, "5.12", None)).extractall(folder)
    (description,) = folder.glob("*/share/Slicer-5.12/SegAdapt.s4ext")
    assert "depends PyTorch\n" in description.read_text()
    return next(folder.glob("*/lib/Slicer-5.12/qt-scripted-modules"))


@pytest.fixture
def slicer(modules, tmp_path):
    """Runs a script with the unpacked archive, away from the checkout."""
    shutil.copytree(ROOT / "Testing" / "slicer_host", tmp_path / "slicer_host")

    def run(script, *arguments):
        command = ["-m", "slicer_host", "--additional-module-paths", modules, "--no-main-window"]
        command = [sys.executable, *command, "--python-script", script, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_both_modules_load_lightly_and_pass_their_self_tests(slicer, modules, tmp_path):
    (script := tmp_path / "script.py").write_text(
        f"""
import sys, slicer, SFDASegmentation, GazeEchoAdapt, SegAdaptLib.headless
assert not {{"SegmentationCore", "msgspec", "psutil"}} & set(sys.modules)
SFDASegmentation.SFDASegmentationTest().runTest()
GazeEchoAdapt.GazeEchoAdaptTest().runTest()
import SegAdaptLib.panels.panel
assert not {{"torch", "typer", "rich"}} & set(sys.modules)
for name in ("SegmentationCore", "SegAdaptLib"):
    assert sys.modules[name].__file__.startswith({str(modules)!r})
slicer.util.exit(0)
"""
    )
    status, output = slicer(script)
    assert status == 0, output


def test_the_example_for_mri_and_ct(slicer, phantoms, tmp_path):
    script, mri = ROOT / "Examples" / "mri_to_ct.py", phantoms / "mr"
    arguments = [
        mri / "images" / "case_1.nii.gz",
        mri / "labels" / "case_1.nii.gz",
        phantoms / "ct" / "images" / "case_5.nii.gz",
        "out",
        "--minutes=0.01",
    ]
    status, output = slicer(script, *arguments, "--names", "a,b")
    assert (status, "--names has 2 names" in output) == (2, True), output
    status, output = slicer(script, *arguments)
    assert (status, (tmp_path / "out" / "results" / "case_5.nii.gz").exists()) == (0, True), output


def test_the_example_for_echo(slicer, tmp_path):
    for folder, image in zip(("frames", "labels"), echo_phantom("source", 1), strict=True):
        write(tmp_path / folder / "a.png", image)
    write(tmp_path / "site" / "b.png", echo_phantom("target", 2)[0])
    (tmp_path / "gaze.csv").write_text("image,x,y\nb,60,50\nb,100,50\n")
    arguments = ["frames", "labels", "site", "out", "--gaze=gaze.csv", "--minutes=0.01"]
    status, output = slicer(ROOT / "Examples" / "echo_with_gaze.py", *arguments)
    assert (status, (tmp_path / "out" / "results" / "b.png").exists()) == (0, True), output


def test_the_console_examples_in_the_manual(phantoms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(phantoms / "ct" / "images", "ct")
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / "slicer.md").read_text(), re.DOTALL
    )
    exec("\n".join(blocks), names := {})
    assert names["scores"].mean.dice > 0.5
    assert list(tmp_path.glob("results/corrected/*.nii.gz"))
    assert names["overlay"].GetImageData().GetScalarRange() == (0, 255)


def test_slicer_gets_the_cores_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {*project["dependencies"], *project["optional-dependencies"]["video"], "psutil>=5.9"}
    listed = {line for line in REQUIREMENTS.read_text().splitlines() if line[0] != "#"}
    assert listed == {each for each in wanted if not each.startswith(("rich", "typer"))}


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_cmake_ships_what_the_archive_does(tmp_path):
    (tmp_path / "nothing.cmake").touch()
    (tmp_path / "SlicerConfig.cmake").write_text(
        """
foreach(name USE_FILE EXTENSION_GENERATE_CONFIG EXTENSION_CPACK)
  set(Slicer_${name} "${CMAKE_CURRENT_LIST_DIR}/nothing.cmake")
endforeach()
function(slicerMacroBuildScriptedModule)
  cmake_parse_arguments(ARG WITH_GENERIC_TESTS NAME "SCRIPTS;RESOURCES" ${ARGN})
  file(APPEND "${CMAKE_BINARY_DIR}/shipped" "${ARG_SCRIPTS};${ARG_RESOURCES};")
endfunction()
"""
    )
    command = ["cmake", "-S", ROOT, "-B", tmp_path / "build", f"-DSlicer_DIR={tmp_path}"]
    subprocess.run(command, check=True, capture_output=True)
    shipped = (tmp_path / "build" / "shipped").read_text().split(";")
    assert set(filter(None, shipped)) == set(archive.module_files())
