"""Lone memories that are sure to earn a new insight, timed from their commit to that insight's row."""

import random
import string
import time
from collections.abc import Iterator

import psycopg

from benchmarks.lab import until

# Model-written. Each pair is about invented things, so that it joins no other pair's insight.
_SUBJECTS = (
    ("bakery", "sourdough loaves", "proofing cabinet", "collapsed in the oven"),
    ("orchard", "pear saplings", "drip line", "wilted before noon"),
    ("observatory", "star trails", "tracking mount", "came out blurred"),
    ("choir", "alto parts", "rehearsal piano", "drifted flat"),
    ("aquarium", "coral frags", "calcium doser", "bleached overnight"),
    ("pottery", "glazed bowls", "kiln timer", "cracked while cooling"),
    ("apiary", "young queens", "hive heater", "stopped laying"),
    ("velodrome", "track bikes", "tyre pump", "slid on the banking"),
)


def pairs(seed: int) -> Iterator[tuple[str, str]]:
    """Two tellings of one incident, about 300 characters each."""
    rng = random.Random(seed)
    while True:
        place, things, tool, trouble = rng.choice(_SUBJECTS)
        names = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(8)]
        story = (
            "the {0} {1} {things} of the {2} {place} {trouble}, because the {3} {4} {tool} lost its {5} setting "
            "whenever {6} restarted. Saving {5} in {7} and reloading the {3} {4} {tool} from {7} fixed it for "
            "{0} {1} and {2}."
        ).format(*names, place=place, things=things, tool=tool, trouble=trouble)
        yield f"Last spring {story}", f"Once more {story} Check {names[6]} first."


class Prober:
    def __init__(self, conn: psycopg.Connection, count: int, seed: int) -> None:
        """Stores the first of each pair. Let the pipeline handle them before timing."""
        self._conn = conn
        self._rng = random.Random(seed)
        chosen = [pair for pair, _ in zip(pairs(seed), range(count), strict=False)]
        self._seconds = [second for _, second in chosen]
        conn.execute(
            "INSERT INTO memory_items (content, project) SELECT unnest(%s::text[]), 'earlier'",
            [[first for first, _ in chosen]],
        )

    @property
    def left(self) -> int:
        return len(self._seconds)

    def time_one(self) -> tuple[float, bool]:
        """Milliseconds until an insight has the memory as a source, and whether that insight is new."""
        time.sleep(self._rng.uniform(0.1, 0.2))
        [memory_id, inserted] = self._conn.execute(
            "INSERT INTO memory_items (content, project) VALUES (%s, 'later') RETURNING id, created_at",
            [self._seconds.pop()],
        ).fetchone()
        started = time.perf_counter()
        [is_new] = until(
            lambda: self._conn.execute(
                "SELECT created_at > %s FROM rumen_insights WHERE source_memory_ids @> ARRAY[%s::uuid]",
                [inserted, memory_id],
            ).fetchone(),
            timeout=30,
            pause=0.003,
        )
        return (time.perf_counter() - started) * 1000, is_new
