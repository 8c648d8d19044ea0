"""Builds archives for "Install from file" in 3D Slicer's Extensions Manager."""

import argparse
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NAME = "SegAdapt"
LIBRARIES, MODULES = ("SegmentationCore", "SegAdaptLib"), ("SFDASegmentation", "GazeEchoAdapt")


def module_files() -> dict[str, Path]:
    """By their place in Slicer's folder of scripted modules."""
    bases = {ROOT / name: ROOT for name in LIBRARIES} | {
        ROOT / name: ROOT / name for name in MODULES
    }
    places = {
        file.relative_to(base).as_posix(): file
        for folder, base in bases.items()
        for file in sorted(folder.rglob("*"))
        if file.is_file() and file.name != "CMakeLists.txt"
    }
    return {
        place: file
        for place, file in places.items()
        if not re.search(r"__pycache__|(^|/)\.", place)
    }


def description() -> str:
    """The .s4ext file, from what the catalogue entry and CMake say."""
    entry = json.loads((ROOT / f"{NAME}.json").read_text())
    cmake = (ROOT / "CMakeLists.txt").read_text().replace("${repository}", entry["scm_url"])
    fields = {
        key.lower(): text for key, text in re.findall(r'set\(EXTENSION_([A-Z]+) "(.*)"', cmake)
    }
    fields |= {"scm": "git", "scmurl": entry["scm_url"], "scmrevision": entry["scm_revision"]}
    fields |= {"category": entry["category"], "enabled": "1"}
    return "".join(f"{key} {text}\n" for key, text in fields.items())


def build(folder: Path, version: str, macos_revision: str | None) -> Path:
    name = f"{NAME}-Slicer-{version}" + (f"-macOS-{macos_revision}" if macos_revision else "")
    top = name + (
        f"/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else ""
    )
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{name}.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(f"{top}/share/Slicer-{version}/{NAME}.s4ext", description())
        archive.write(ROOT / "LICENSE", f"{top}/share/Slicer-{version}/LICENSE")
        for place, file in module_files().items():
            archive.write(file, f"{top}/lib/Slicer-{version}/qt-scripted-modules/{place}")
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slicer", nargs="+", default=["5.10", "5.12"], metavar="X.Y")
    parser.add_argument("--macos-revision", metavar="N", help="from About 3D Slicer, such as 34627")
    parser.add_argument("--out", type=Path, default=ROOT / "dist")
    options = parser.parse_args()
    for version in options.slicer:
        print(build(options.out, version, options.macos_revision))
