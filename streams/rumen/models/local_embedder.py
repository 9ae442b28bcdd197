"""Runs a local model in threads, with a lane of its own for urgent text."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from rumen.models.local_model import download_local_model
from rumen.models.metering import Meter
from rumen.models.vectors import Vector
from rumen.settings import EmbedderName

if TYPE_CHECKING:
    from rumen.models.onnx_model import OnnxModel


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _give_way() -> None:
    """Lets live work have the processor first. Only on Linux does a thread have a priority of its own."""
    if sys.platform == "linux":
        os.nice(10)


class LocalEmbedder:
    def __init__(self, name: EmbedderName = "local") -> None:
        self.name = "all-MiniLM-L6-v2-quantized@384" if name == "local" else name
        self._is_default = name == "local"
        # Threads start only when there is work for them.
        self._bulk = ThreadPoolExecutor(_usable_cores(), "embed-bulk", _give_way)
        self._urgent = ThreadPoolExecutor(_usable_cores(), "embed-urgent")
        self._loading = threading.Lock()
        self._model: OnnxModel | None = None
        self._begun: dict[str, Future[Vector | None]] = {}

    async def warm(self) -> None:
        await self._loaded()

    def expect(self, texts: Sequence[str]) -> None:
        if self._model:
            self._begun = {text: self._urgent.submit(self._model.embed, text) for text in texts}

    async def embed(
        self, texts: Sequence[str], meter: Meter, *, urgent: bool, as_query: bool = False
    ) -> list[Vector | None]:
        """Free, so the meter is not used."""
        model, lane = await self._loaded(), self._urgent if urgent else self._bulk
        embed, begun = (model.embed_query, {}) if as_query else (model.embed, self._begun)
        running = [begun.pop(text) if text in begun else lane.submit(embed, text) for text in texts]
        return await asyncio.gather(*map(asyncio.wrap_future, running))

    async def close(self) -> None:
        for lane in (self._bulk, self._urgent):
            lane.shutdown(wait=False, cancel_futures=True)
        self._model = None

    async def _loaded(self) -> "OnnxModel":
        return self._model or await asyncio.to_thread(self._load)

    def _load(self) -> "OnnxModel":
        from rumen.models.named_model import load
        from rumen.models.onnx_model import OnnxModel

        with self._loading:
            self._model = self._model or (OnnxModel(download_local_model()) if self._is_default else load(self.name)[0])
            return self._model
