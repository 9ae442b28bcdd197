"""A file for each process of the stack, so that any command can find it without the supervisor."""

import json
import signal
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Literal

from rumen.local.files import write_private
from rumen.local.layout import Layout
from rumen.local.processes import ProcessId, end_processes

SUPERVISOR = "supervisor"
STOP_GRACE_SECONDS = 15

State = Literal["waiting", "running", "restarting", "done", "failed", "dead", "stopped"]


@dataclass
class ProcessRecord:
    name: str
    state: State = "waiting"
    process: ProcessId | None = None
    restarts: int = 0
    exit_code: int | None = None
    stop_signal: int = signal.SIGTERM
    stop_order: int = 0

    @property
    def pid(self) -> int | None:
        return self.process.pid if self.process else None

    def is_alive(self) -> bool:
        return self.process is not None and self.process.is_alive()

    def save(self, layout: Layout) -> None:
        write_private(layout.records / f"{self.name}.json", json.dumps(asdict(self)))

    def save_if_possible(self, layout: Layout) -> None:
        """For a process that has ended: a full disk or a deleted home must not hold up what follows."""
        with suppress(OSError):
            self.save(layout)


def read_records(layout: Layout) -> dict[str, ProcessRecord]:
    records = {}
    for path in sorted(layout.records.glob("*.json")):
        # Only a power cut leaves a file unreadable, and that has ended its process too.
        with suppress(FileNotFoundError, ValueError):
            fields = json.loads(path.read_bytes())
            process = fields.pop("process")
            records[path.stem] = ProcessRecord(**fields, process=process and ProcessId(**process))
    return records


def stop_recorded(layout: Layout, records: Iterable[ProcessRecord]) -> None:
    in_order = sorted(records, key=lambda record: record.stop_order)
    for _, members in groupby(in_order, key=lambda record: record.stop_order):
        group = list(members)
        stop_signals = {record.process: record.stop_signal for record in group if record.process}
        end_processes(stop_signals, grace_seconds=STOP_GRACE_SECONDS)
        for record in group:
            record.state, record.process = "stopped", None
            record.save_if_possible(layout)
