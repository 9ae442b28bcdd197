"""Recognises and ends processes, also ones that another process started."""

import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from rumen.errors import RumenError

_KILL_WAIT_SECONDS = 10


@dataclass(frozen=True)
class ProcessId:
    """A pid alone could by now belong to somebody else."""

    pid: int
    created: str

    @classmethod
    def of(cls, pid: int) -> "ProcessId":
        return cls(pid, _creation_time(pid) or "never")

    def is_alive(self) -> bool:
        return _creation_time(self.pid) == self.created

    def send(self, number: int) -> None:
        with suppress(psutil.NoSuchProcess):
            if self.is_alive():
                psutil.Process(self.pid).send_signal(number)

    def descendants(self) -> list["ProcessId"]:
        with suppress(psutil.NoSuchProcess):
            if self.is_alive():
                return [ProcessId.of(child.pid) for child in psutil.Process(self.pid).children(True)]
        return []


def _creation_time(pid: int) -> str | None:
    """None for a process that has ended, whether or not its parent has noticed."""
    try:
        process = psutil.Process(pid)
        # A process shows as a zombie once its first thread ends, while the others still hold its ports.
        if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
            return None
        # The figure that psutil offers moves whenever the clock is set. The kernel's own does not.
        if sys.platform != "linux":
            return str(process._proc.create_time(monotonic=True))
        ticks = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19].decode()
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}+{ticks}"
    except (psutil.Error, FileNotFoundError, ProcessLookupError):
        return None


def end_processes(stop_signals: Mapping[ProcessId, int], *, grace_seconds: float) -> None:
    """Asks each to stop, then kills whatever is left of it and of its descendants."""
    family = [member for process in stop_signals for member in (process, *process.descendants())]
    for process, number in stop_signals.items():
        process.send(number)
    for member in family:
        member.send(signal.SIGCONT)  # A frozen process cannot act on the request.
    _await_end(list(stop_signals), grace_seconds)
    for member in family:
        member.send(signal.SIGKILL)
    if survivors := _await_end(family, _KILL_WAIT_SECONDS):
        raise RumenError(f"Process {survivors[0].pid} does not end. Check its disk, then run `rumen down`.")


def _await_end(processes: list[ProcessId], seconds: float) -> list[ProcessId]:
    deadline = time.monotonic() + seconds
    while (processes := [each for each in processes if each.is_alive()]) and time.monotonic() < deadline:
        time.sleep(0.02)
    return processes
