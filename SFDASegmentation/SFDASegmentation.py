"""The 3D Slicer module for MRI and CT."""

import sys
from pathlib import Path

# In a checkout, the libraries lie one folder up. Installed, they lie beside this file.
if (_root := Path(__file__).resolve().parents[1]).joinpath("SegAdaptLib").is_dir():
    sys.path.insert(0, str(_root))

from SegAdaptLib import module


def SFDASegmentationLogic() -> "module.Logic":
    """A function in place of a class, so that loading the module imports nothing heavy."""
    return module.make_logic("SFDASegmentation", echo=False)


class SFDASegmentation(module.Module):
    title = "SegAdapt MRI and CT"
    summary = "Outlines structures in MRI and CT, and adapts a model to your own unlabelled scans."


class SFDASegmentationWidget(module.ModuleWidget):
    make_logic = staticmethod(SFDASegmentationLogic)


class SFDASegmentationTest(module.ModuleTest):
    def test_the_starter_model_segments_the_sample(self) -> None:
        self.segment_sample(SFDASegmentationLogic(), model="abdomen-mr", modality="ct")
