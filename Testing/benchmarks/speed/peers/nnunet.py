"""nnU-Net's 2D configuration on the CPU, in the folder WORK, with one fold and no mirroring.

WORK prepare ABDOMEN | WORK train SECONDS | WORK segment FOLDER SCAN...
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

STARTED = time.monotonic()
WORK, NAME = Path(sys.argv[1]), "Dataset001_Abdomen"
LABELS = ["background", "liver", "right_kidney", "left_kidney", "spleen"]
PREPARED = WORK / "preprocessed" / NAME
MODEL = WORK / "results" / NAME / "nnUNetTrainer__nnUNetPlans__2d"


def prepare(abdomen):
    from nnunetv2.experiment_planning import plan_and_preprocess_api as api

    shutil.rmtree(WORK, ignore_errors=True)
    raw, split = WORK / "raw" / NAME, {"train": [], "val": []}
    for folder in ("imagesTr", "labelsTr"):
        (raw / folder).mkdir(parents=True)
    for part, cases in split.items():
        for scan in sorted(Path(abdomen).glob(f"mri_{part}/images/*.nii.gz")):
            cases.append(scan.name.removesuffix(".nii.gz"))
            shutil.copyfile(scan, raw / "imagesTr" / f"{cases[-1]}_0000.nii.gz")
            shutil.copyfile(scan.parents[1] / "labels" / scan.name, raw / "labelsTr" / scan.name)
    description = {
        "channel_names": {"0": "MRI"},
        "labels": {name: value for value, name in enumerate(LABELS)},
        "numTraining": sum(map(len, split.values())),
        "file_ending": ".nii.gz",
    }
    (raw / "dataset.json").write_text(json.dumps(description))
    api.extract_fingerprints([1], num_processes=os.cpu_count(), verbose=False)
    plans = api.plan_experiments([1], "nnUNetPlanner_torchres", overwrite_plans_name="nnUNetPlans")
    api.preprocess([1], plans, ["2d"], [os.cpu_count()])
    (PREPARED / "splits_final.json").write_text(json.dumps([split]))


def train(seconds):
    """With no time, it saves random weights, which take as long to run as any."""
    import torch
    from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

    plans, dataset = (
        json.loads((PREPARED / name).read_text()) for name in ("nnUNetPlans.json", "dataset.json")
    )
    trainer = nnUNetTrainer(
        plans | {"continue_training": False}, "2d", 0, dataset, torch.device("cpu")
    )
    trainer.on_train_start()
    trainer.network.train()
    steps = 0
    while (elapsed := time.monotonic() - STARTED) < float(seconds):
        # The learning rate decays over the time allowed, not over 1,000 epochs.
        trainer.lr_scheduler.step(trainer.num_epochs * elapsed / float(seconds))
        trainer.train_step(next(trainer.dataloader_train))
        steps += 1
    trainer.optimizer.state.clear()
    trainer.on_train_end()
    print(steps)


def segment(folder, *scans):
    import torch
    from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor

    predictor = nnUNetPredictor(use_mirroring=False, device=torch.device("cpu"), allow_tqdm=False)
    predictor.initialize_from_trained_model_folder(str(MODEL), use_folds=[0])
    Path(folder).mkdir(parents=True, exist_ok=True)
    names = [str(Path(folder, Path(scan).name.removesuffix(".nii.gz"))) for scan in scans]
    predictor.predict_from_files_sequential([[scan] for scan in scans], names)


if __name__ == "__main__":
    for kind in ("raw", "preprocessed", "results"):
        os.environ[f"nnUNet_{kind}"] = str(WORK / kind)
    os.environ["nnUNet_def_n_proc"] = str(os.cpu_count())  # noqa: SIM112
    {"prepare": prepare, "train": train, "segment": segment}[sys.argv[2]](*sys.argv[3:])
