"""What the stand-in has seen, and how it has been told to behave."""

import asyncio
from dataclasses import dataclass
from typing import Any

from benchmarks.model_server.scripts import Scripts


@dataclass
class Counts:
    calls: int = 0
    """Writing requests that arrived, whatever became of them."""
    items: int = 0
    prompt_chars: int = 0
    """Of system and user messages."""
    embedding_requests: int = 0
    embedding_inputs: int = 0
    rejected: int = 0
    """Requests that the real API would have refused. Scripted failures do not count."""
    held: int = 0
    """Requests that are waiting for a release now."""


class State:
    def __init__(self, latency: float) -> None:
        self.latency = self._starting_latency = latency
        self.counts = Counts()
        self.requests: list[dict[str, Any]] = []
        self.scripts = Scripts()
        self._held_task: str | None = None
        self._release: asyncio.Event | None = None

    def reset(self) -> None:
        self.release()
        self.latency = self._starting_latency
        self.counts, self.requests, self.scripts = Counts(), [], Scripts()

    def hold(self, task: str | None) -> None:
        self._held_task = task
        self._release = self._release or asyncio.Event()

    def release(self) -> None:
        if self._release:
            self._release.set()
        self._release = None

    async def delay(self, task: str) -> None:
        if self._release and self._held_task in (None, task):
            counts = self.counts  # A reset may replace them meanwhile.
            counts.held += 1
            try:
                await self._release.wait()
            finally:
                counts.held -= 1
        await asyncio.sleep(self.latency)
