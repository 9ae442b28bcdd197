"""The memory and processor time of running processes. Proportional set size needs Linux."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from benchmarks.lab import Running
from rumen.local import control

MIB = 2**20


def family(pids: Iterable[int]) -> set[psutil.Process]:
    return {each for pid in pids for each in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))}


def processes(stack: Running, *names: str) -> set[psutil.Process]:
    """Of these children of the stack, or of all."""
    children = control.children(stack.settings)
    return family(child.pid for child in children if child.pid and (not names or child.name in names))


def pss_mib(running: Iterable[psutil.Process]) -> float:
    total = 0
    for process in running:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MIB


@contextmanager
def sampling_memory(stack: Running, seconds_between: float = 5) -> Iterator[list[float]]:
    samples: list[float] = []
    done = threading.Event()

    def sample() -> None:
        while not done.wait(seconds_between):
            samples.append(pss_mib(processes(stack)))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
        samples.append(pss_mib(processes(stack)))


def percent_of_a_core(stacks: Sequence[Running], seconds: float) -> list[float]:
    """Of each stack, over the same seconds."""
    families = [processes(stack) for stack in stacks]

    def used() -> list[float]:
        # A child that has ended is counted in its parent.
        return [sum(sum(each.cpu_times()[:4]) for each in running if each.is_running()) for running in families]

    before = used()
    time.sleep(seconds)
    return [(end - start) / seconds * 100 for start, end in zip(before, used(), strict=True)]
