"""The abdomen defaults on other tasks, CT to MRI and 13 organs: `./run benchmark transfer`."""

import SegmentationCore as core
from Testing.benchmarks.abdomen import ABDOMEN, NAMES, score
from Testing.benchmarks.harness import linked, parser, print_table, train

CT, MRI = ABDOMEN / "ct_test", ABDOMEN / "mri_train"
ORGANS = (
    "spleen,right_kidney,left_kidney,gallbladder,oesophagus,liver,stomach,aorta,"
    "inferior_vena_cava,portal_and_splenic_vein,pancreas,right_adrenal,left_adrenal"
)


def ct_to_mri(seed, options):
    arguments = {"images": CT / "images", "labels": CT / "labels", "names": ",".join(NAMES)}
    source = train("pretrain", "ct-source", arguments | {"modality": "ct"}, seed, options)[0]
    target = {"model": source, "images": MRI / "images", "modality": "mr"}
    one = linked(options.results / "inputs" / "corrected", sorted((MRI / "labels").iterdir())[:1])
    models = {
        "Source model": source,
        "Adapted": train("adapt", "mr", target, seed, options)[0],
        "Adapted, with one corrected case": train(
            "adapt", "mr-corrected", target | {"labels": one}, seed, options
        )[0],
    }
    return {name: 100 * score(model, "mri_val", "mr").mean.dice for name, model in models.items()}


def thirteen_organs(seed, options):
    scans, labels = (sorted((CT / part).iterdir()) for part in ("images", "labels_13_organs"))
    found = {}
    for fold in (0, 1):
        inputs = options.results / "inputs" / f"organs{fold}"
        arguments = {
            "images": linked(inputs / "images", scans[fold::2]),
            "labels": linked(inputs / "labels", labels[fold::2]),
            "modality": "ct",
            "names": ORGANS,
        }
        model = train("pretrain", f"organs{fold}", arguments, seed, options)[0]
        found |= core.segment(model=model, images=scans[1 - fold :: 2]).cases
    scores = core.evaluate(predictions={n: case.labels for n, case in found.items()}, labels=labels)
    by_organ = scores.labels | {"Mean": scores.mean}
    return {name: 100 * each.dice for name, each in by_organ.items()}


if __name__ == "__main__":
    options = parser(__doc__, seeds=[0]).parse_args()
    for title, measure in (
        ("CT to MRI, `mri_val` Dice", ct_to_mri),
        ("CT to CT, Dice", thirteen_organs),
    ):
        print_table(title, {seed: measure(seed, options) for seed in options.seeds})
