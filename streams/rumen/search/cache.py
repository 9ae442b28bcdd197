"""A cache that compacts itself: what is used again is promoted, and what is not makes room."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")

_PROMOTED_SHARE = 0.8
_STALE_SECONDS = 3_600
# A key, its slot and their place in the table.
_OVERHEAD_BYTES = 400


class _Slot(NamedTuple):
    value: object
    size: int
    used_at: float


class _Segment:
    """Least recently used first."""

    def __init__(self) -> None:
        self.slots: OrderedDict[Hashable, _Slot] = OrderedDict()
        self.size = 0

    def add(self, key: Hashable, slot: _Slot) -> None:
        self.slots[key] = slot
        self.size += slot.size

    def take(self, key: Hashable) -> _Slot | None:
        slot = self.slots.pop(key, None)
        self.size -= slot.size if slot else 0
        return slot

    def trim(self, most: float, used_since: float) -> list[tuple[Hashable, _Slot]]:
        removed = []
        while self.slots and (self.size > most or next(iter(self.slots.values())).used_at < used_since):
            removed.append(self.slots.popitem(last=False))
            self.size -= removed[-1][1].size
        return removed


class Cache(Generic[Value]):
    """A segmented LRU. A flood of keys that come once cannot push out those that have come twice."""

    def __init__(self, most_bytes: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._most = most_bytes
        self._clock = clock
        self._new, self._promoted = _Segment(), _Segment()

    @property
    def size(self) -> int:
        return self._new.size + self._promoted.size

    def get(self, key: Hashable) -> Value | None:
        self._compact()
        slot = self._promoted.take(key) or self._new.take(key)
        if slot is None:
            return None
        self._promoted.add(key, slot._replace(used_at=self._clock()))
        return slot.value  # type: ignore[return-value]

    def put(self, key: Hashable, value: Value, size: int) -> None:
        segment = self._promoted if self._promoted.take(key) else self._new
        self._new.take(key)
        segment.add(key, _Slot(value, size + _OVERHEAD_BYTES, self._clock()))
        self._compact()

    def _compact(self) -> None:
        used_since = self._clock() - _STALE_SECONDS
        for key, slot in self._promoted.trim(self._most * _PROMOTED_SHARE, used_since):
            if slot.used_at >= used_since:
                self._new.add(key, slot)
        self._new.trim(self._most - self._promoted.size, used_since)
