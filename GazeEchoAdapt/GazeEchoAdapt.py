"""The 3D Slicer module for echo."""

import sys
from pathlib import Path

# In a checkout, the libraries lie one folder up. Installed, they lie beside this file.
if (_root := Path(__file__).resolve().parents[1]).joinpath("SegAdaptLib").is_dir():
    sys.path.insert(0, str(_root))

from SegAdaptLib import module


def GazeEchoAdaptLogic() -> "module.Logic":
    """A function in place of a class, so that loading the module imports nothing heavy."""
    return module.make_logic("GazeEchoAdapt", echo=True)


class GazeEchoAdapt(module.Module):
    title = "SegAdapt Echo"
    summary = "Outlines the heart in echo, and adapts a model to your site with a reader's gaze."


class GazeEchoAdaptWidget(module.ModuleWidget):
    make_logic = staticmethod(GazeEchoAdaptLogic)


class GazeEchoAdaptTest(module.ModuleTest):
    def test_the_starter_model_segments_the_sample(self) -> None:
        self.segment_sample(GazeEchoAdaptLogic(), model="echo-camus")
