"""Start-up, the idle stack, and the memory that import and export take."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks import corpus, resources
from benchmarks.lab import Figure, Lab, Running, milliseconds


def measure(lab: Lab) -> Iterator[Figure]:
    with lab.stack() as stack:
        starts = []
        for _ in range(lab.size(3, 1)):
            stack.rumen("down")
            starts.append(milliseconds(lambda: stack.rumen("up", "--detach")) / 1000)
        yield Figure("`rumen up --detach`, median", statistics.median(starts), "s", at_most=8)
        # The JVMs go on compiling for a while.
        time.sleep(lab.size(30, 1))
        [idle] = resources.percent_of_a_core([stack], lab.size(20, 2))
        yield Figure("the idle stack", idle, "% of a core", at_most=12)
        yield Figure("memory of the idle stack", resources.pss_mib(resources.processes(stack)), "MiB")

        stack.rumen("up", "--detach", "--workers", 0)
        records, stored = corpus.records(corpus.texts(lab, seed=6), projects=10), 0
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "memories.jsonl"
            for count in (lab.size(10_000, 100), lab.size(100_000, 1_000)):
                with path.open("w") as file:
                    file.writelines(json.dumps(record) + "\n" for record in islice(records, count))
                stored += count
                yield from _peak(stack, f"import of {count:,}", "import", path)
                yield from _peak(stack, f"export of {stored:,}", "export")


def _peak(stack: Running, label: str, *arguments: object) -> Iterator[Figure]:
    started, peak = time.perf_counter(), 0
    process = stack.start(*arguments)
    # A child's own high-water mark starts from its parent's size, so it is sampled instead.
    while process.poll() is None:
        time.sleep(0.05)
        peak = max(peak, int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    yield Figure(label, time.perf_counter() - started, "s")
    yield Figure(f"{label}, peak memory", peak / resources.MIB, "MiB")
