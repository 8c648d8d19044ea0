"""Scans without the organs, flipped echo, and a large archive: `./run benchmark awkward`."""

import numpy as np

import SegmentationCore as core
from SegmentationCore.geometry.cropping import part_of
from SegmentationCore.geometry.orientation import canonical
from SegmentationCore.images.sources import find_sources
from SegmentationCore.models.starters import STARTERS
from Testing.benchmarks.abdomen import ABDOMEN
from Testing.benchmarks.echo import ECHO
from Testing.benchmarks.harm import loaded
from Testing.benchmarks.harness import parser, print_table, train

CLEARANCE_MM, TIP_MM = 12, 32
FLIPS = {"As they are": (), "Mirrored": (1,), "Upside down": (0,)}


def slabs():
    scans, labels = (loaded(ABDOMEN / "ct_test" / part) for part in ("images", "labels"))
    empty, dice = [], []
    for name in scans:
        scan, true = canonical(scans[name]), canonical(labels[name])
        first, *_, last = np.flatnonzero(true.voxels.any(axis=(1, 2)))
        gap, tip = (round(mm / scan.spacing[0]) for mm in (CLEARANCE_MM, TIP_MM))
        middle = (first + last) // 2

        def slab(image, start, stop):
            return part_of(image, (slice(max(start, 0), stop), slice(0, None), slice(0, None)))

        def found(start, stop, scan=scan):
            result = core.segment(model="abdomen-mr", images=slab(scan, start, stop), modality="ct")
            return result.cases["case_1"].labels

        for span in ((0, first - gap), (last + gap, len(true.voxels))):
            if span[1] - span[0] >= gap:
                empty.append(not found(*span).voxels.any())
        for span in ((first - tip, first + tip), (middle, middle + tip), (last - tip, last + tip)):
            ours, theirs = found(*span).voxels, slab(true, *span).voxels
            agreed = np.count_nonzero((ours == theirs) & (theirs > 0))
            dice.append(200 * agreed / (np.count_nonzero(ours) + np.count_nonzero(theirs)))
    return {
        f"Slabs without the organs that come out empty, of {len(empty)}": sum(empty),
        f"Slabs that cut the organs and come out empty, of {len(dice)}": dice.count(0),
        "Median Dice of those slabs, over all labelled voxels": float(np.median(dice)),
    }


def flipped_echo():
    frames, labels = (
        {
            s.name: s.load().voxels
            for s in find_sources(ECHO / "camus_4ch_test" / part, modality="echo")
        }
        for part in ("images", "labels")
    )
    figures = {}
    for title, axes in FLIPS.items():
        images = {name: np.flip(frame, axes) for name, frame in frames.items()}
        cases = core.segment(model="echo-camus", images=images).cases
        flipped = [name for name, case in cases.items() if any("shown" in f for f in case.flags)]
        unflagged = [name for name, case in cases.items() if not case.flags]
        walls = [(cases[n].labels.voxels == 2, np.flip(labels[n], axes) == 2) for n in unflagged]
        dice = [200 * (ours & true).sum() / (ours.sum() + true.sum()) for ours, true in walls]
        figures[f"{title}: flagged as flipped, of {len(cases)}"] = len(flipped)
        figures[f"{title}: no flag, and wall Dice under 60"] = sum(int(each < 60) for each in dice)
    return figures


def archive(count, options):
    scans = sorted((ABDOMEN / "ct_adapt" / "images").iterdir())
    (folder := options.results / "inputs" / f"archive{count}").mkdir(parents=True, exist_ok=True)
    for number in range(count):
        if not (link := folder / f"{number}.nii.gz").is_symlink():
            link.symlink_to(scans[number % len(scans)].resolve())
    arguments = {"model": STARTERS["abdomen-mr"], "images": folder, "modality": "ct"}
    _, minutes, gib = train("adapt", f"archive{count}", arguments, 0, options)
    return {f"{count} scans, min": minutes, f"{count} scans, GiB": gib}


if __name__ == "__main__":
    arguments = parser(__doc__, seeds=[0])
    arguments.add_argument("--scans", type=int, nargs="*", default=[12, 200])
    arguments.set_defaults(adapt_set=["steps=20", "rounds=1"])
    options = arguments.parse_args()
    print_table("Awkward scans", {0: slabs() | flipped_echo()})
    for count in options.scans:
        print_table("Adapting on an archive", {0: archive(count, options)})
