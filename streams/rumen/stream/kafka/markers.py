"""Transaction markers, which a Connect cluster with exactly-once support writes after its records.

Each takes an offset, and aiokafka hides it. It would then pass for a lost record, and at the end of a topic for one
that is never read. So consumers here are given markers like any record, and pass over them.
"""

from typing import Any

from aiokafka.consumer import fetcher

# The format's version, and abort or commit.
_KEYS = (b"\0\0\0\0", b"\0\0\0\1")


def is_marker(key: object) -> bool:
    return key in _KEYS


class _PlainBatch(list[Any]):
    is_control_batch = False

    def __init__(self, batch: Any) -> None:
        super().__init__(batch)
        self.next_offset = batch.next_offset

    def validate_crc(self) -> bool:
        """Nothing in a marker is used."""
        return True


class _Batches:
    def __init__(self, batches: Any) -> None:
        self._batches = batches
        self.has_next = batches.has_next

    def next_batch(self) -> Any:
        batch = self._batches.next_batch()
        return _PlainBatch(batch) if batch.is_control_batch else batch


class _Records(fetcher.PartitionRecords):  # type: ignore[misc]
    def __init__(self, partition: Any, batches: Any, *rest: Any) -> None:
        super().__init__(partition, _Batches(batches), *rest)


def show_to_consumers() -> None:
    """They must read uncommitted, as is the default. A notice that was aborted only has its row read once more."""
    fetcher.PartitionRecords = _Records
