"""Samples the pipeline on request, and keeps the recent samples for rates."""

import asyncio
import time
from collections import deque

from rumen.local import control
from rumen.settings import Settings
from rumen.stream.monitor.health import Health, examine
from rumen.stream.monitor.lag import Lag
from rumen.stream.monitor.status import Status, status_of

# Those who ask within this long of a sample share it.
_FRESH_SECONDS = 1
_RATE_SECONDS = 10


class Watch:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sampling = asyncio.Lock()
        self._samples: deque[tuple[float, list[Lag]]] = deque(maxlen=_RATE_SECONDS // _FRESH_SECONDS + 1)
        self._health = Health()

    async def status(self) -> Status:
        async with self._sampling:
            if not (self._samples and 0 <= time.time() - self._samples[-1][0] < _FRESH_SECONDS):
                self._health = await examine(self._settings)
                self._samples.append((time.time(), self._health.lags))
        now = self._samples[-1][0]
        then, earlier = next(sample for sample in self._samples if now - sample[0] <= _RATE_SECONDS)
        return status_of(self._health, control.children(self._settings), earlier, now - then)
