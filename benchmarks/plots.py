"""`python -m benchmarks.plots FIGURES OUT.png` draws delay and backfill rate against the store's size."""

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

_PANELS = {
    "Delay (ms)": {
        "commit to insight, p50": r"commit to model-written insight, ([\d,]+) stored, p50",
        "commit to insight, p95": r"commit to model-written insight, ([\d,]+) stored, p95",
        "HTTP search, p95": r"HTTP search, ([\d,]+) stored, p95",
    },
    "Backfill (memories/s)": {"with the local embedder": r"backfill, ([\d,]+) stored"},
}


def draw(figures: list[dict], out: Path) -> None:
    picture = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, (title, lines) in zip(picture.subplots(1, len(_PANELS)), _PANELS.items(), strict=True):
        for label, pattern in lines.items():
            points = {
                int(found[1].replace(",", "")): each["value"]
                for each in figures
                if each["benchmark"] == "scale" and (found := re.fullmatch(pattern, each["name"]))
            }
            axes.plot(*zip(*sorted(points.items()), strict=True), marker="o", label=label)
        axes.set(title=title, xscale="log", xlabel="memories stored", ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize="small", loc="lower right")
    picture.savefig(out, dpi=130)


if __name__ == "__main__":
    draw([json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()], Path(sys.argv[2]))
