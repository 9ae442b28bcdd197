"""The topics: their names, partitions and retention."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rumen.db.publication import PULSE_TABLE

if TYPE_CHECKING:
    from rumen.engine.plugin import Feed

# Named here so that `rumen status` need not load the passes, which takes a quarter of a second.
FEED_TABLES = (
    "public.memory_items",
    "public.memory_sessions",
    "public.memory_inbox",
    "public.memory_recall_log",
    "rumen.written_back",
    "rumen.episodes",
)

# The most workers that can share the work.
PARTITIONS = 8
DOCTRINE_TABLE = "clusters"

_HOUR_MS = 3_600_000
_DAY_MS = 24 * _HOUR_MS


def _kept_for(milliseconds: int) -> dict[str, str]:
    # Only closed segments expire. An outside broker may compact by default, which would leave holes.
    return {
        "cleanup.policy": "delete",
        "retention.ms": str(milliseconds),
        "segment.ms": str(min(milliseconds, _DAY_MS)),
    }


# A changelog is read in full on each start and rebalance, so it is compacted early.
_CHANGELOG = {
    "cleanup.policy": "compact,delete",
    "retention.ms": str(2 * _DAY_MS),
    "segment.ms": str(_HOUR_MS // 6),
    "min.cleanable.dirty.ratio": "0.1",
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    config: dict[str, str] = field(default_factory=lambda: _kept_for(_HOUR_MS))


@dataclass(frozen=True)
class Topics:
    namespace: str

    @property
    def by_table(self) -> dict[str, Topic]:
        """Debezium's notices for each table. These are what a replay reads."""
        return {table: Topic(f"{self.namespace}.{table}", config=_kept_for(30 * _DAY_MS)) for table in FEED_TABLES}

    def changes(self, feed: "Feed") -> Topic:
        return self.by_table[feed.table]

    @property
    def live(self) -> Topic:
        return Topic(f"{self.namespace}.live", PARTITIONS, _kept_for(7 * _DAY_MS))

    @property
    def bulk(self) -> Topic:
        return Topic(f"{self.namespace}.bulk", PARTITIONS, _kept_for(7 * _DAY_MS))

    @property
    def budget(self) -> Topic:
        """Spend events, and ticks for the gate."""
        return Topic(f"{self.namespace}.budget", config=_kept_for(7 * _DAY_MS))

    @property
    def doctrine(self) -> Topic:
        """Link events, for the doctrine window."""
        return Topic(f"{self.namespace}.doctrine", config=_kept_for(7 * _DAY_MS))

    @property
    def calls(self) -> Topic:
        return Topic(f"{self.namespace}.calls", PARTITIONS, _kept_for(7 * _DAY_MS))

    @property
    def pulse(self) -> Topic:
        return Topic(f"{self.namespace}.{PULSE_TABLE}")

    def changelog(self, table: str) -> Topic:
        """Named as Faust names it."""
        return Topic(f"{self.namespace}-{table}-changelog", config=_CHANGELOG)

    def all(self) -> list[Topic]:
        return [
            *self.by_table.values(),
            self.live,
            self.bulk,
            self.budget,
            self.doctrine,
            self.calls,
            self.pulse,
            Topic(f"__debezium-heartbeat.{self.namespace}"),
            self.changelog("budget"),
            self.changelog(DOCTRINE_TABLE),
        ]
