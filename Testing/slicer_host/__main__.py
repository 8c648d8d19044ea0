"""Stands in for `Slicer --no-main-window --python-script SCRIPT ...`."""

import argparse
import runpy
import sys

from . import load_modules, start

STAYED_OPEN = 99

parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
parser.add_argument("--no-main-window", action="store_true")
parser.add_argument("--additional-module-paths", nargs="+")
parser.add_argument("--python-script")
options, script_arguments = parser.parse_known_args()
start(main_window=not options.no_main_window)
for folder in options.additional_module_paths:
    load_modules(folder)

statuses = [STAYED_OPEN]
sys.modules["slicer"].util.exit = statuses.append
sys.argv = [options.python_script, *script_arguments]
runpy.run_path(options.python_script, run_name="__main__")
sys.exit(statuses[-1])
