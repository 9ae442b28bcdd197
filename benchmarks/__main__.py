"""`python -m benchmarks [NAME...] --data DIR`. Run it on an otherwise idle machine."""

import argparse
import importlib
import json
import logging
import os
from pathlib import Path

from benchmarks.lab import Figure, Lab
from benchmarks.model_server.client import StandIn

# Each is a module here with `measure(lab)`.
USUAL = (
    "lessons",
    "insights",
    "feeds",
    "operations",
    "replay",
    "recall",
    "chats",
    "cases",
    "graph",
    "changes",
    "hook",
    "footprint",
    "shapes",
    "spaces",
)
OPTIONAL = ("scale", "backlog", "hindsight", "soak", "local_writer")


def line(figure: Figure) -> str:
    value = f"{figure.value:,.0f}" if abs(figure.value) >= 100 else f"{figure.value:.3g}"
    return f"  {figure.name:<70} {value:>8} {figure.unit:<12} {figure.target:<16} {figure.floor}".rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"default: {' '.join(USUAL)}; also: {' '.join(OPTIONAL)}"
    )
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("DATA") or "data",
        help="the folder of public data sets; docs/performance.md says what it holds",
    )
    parser.add_argument("--quick", action="store_true", help="try the benchmarks themselves on small inputs")
    parser.add_argument(
        "--largest", type=int, choices=(100_000, 1_000_000), default=1_000_000, help="for `scale` and `backlog`"
    )
    parser.add_argument("--keep", type=Path, help="keep the seeded stores in this folder, and use those that it has")
    parser.add_argument("--out", type=Path, help="also append the figures to this file, as JSON Lines")
    options = parser.parse_args()
    if not (options.data / "relate").is_dir():
        parser.error(f"{options.data} holds no relate/ folder. Name the data with --data; see docs/performance.md.")

    # It warns of a plain login on each connection, all of which are to loopback.
    logging.getLogger("aiokafka").setLevel(logging.ERROR)
    with StandIn() as model:
        lab = Lab(options.data, model, options.quick, options.largest, options.keep)
        for name in options.names or USUAL:
            print(name, flush=True)
            for figure in importlib.import_module(f"benchmarks.{name}").measure(lab):
                print(line(figure), flush=True)
                if options.out:
                    with options.out.open("a") as out:
                        print(json.dumps({"benchmark": name} | vars(figure)), file=out)


main()
