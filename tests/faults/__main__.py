import argparse
import logging
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.faults.faults import FAULTS, schedule
from tests.faults.run import run
from tests.faults.scenes import SCENES, scene_for

parser = argparse.ArgumentParser(prog="python -m tests.faults", description="Exits 1 on any finding.")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--faults", type=int, default=30, help="how many")
parser.add_argument("--scene", choices=SCENES, help="the kind of store. Default: by the seed, each in turn")
parser.add_argument("--only", action="append", choices=FAULTS, metavar="FAULT", help="these, instead of a schedule")
parser.add_argument("--stock-recovery", action="store_true", help="take the fix to Faust's recovery out")
parser.add_argument("--logs", type=Path, help="a folder for the logs of the workers and servers")
arguments = parser.parse_args()

logging.disable(logging.ERROR)
logs = arguments.logs or Path(tempfile.mkdtemp(prefix="rumen-faults-"))
scene = arguments.scene or scene_for(arguments.seed)
print(f"The scene is {scene}. The logs go to {logs}.")
findings = run(
    arguments.only or schedule(arguments.seed, arguments.faults),
    arguments.seed,
    logs,
    partial(print, flush=True),
    scene=scene,
    worker_options=["--stock-recovery"] if arguments.stock_recovery else [],
)
print("\n".join(f"FINDING: {finding}" for finding in findings) or "No findings.")
sys.exit(bool(findings))
