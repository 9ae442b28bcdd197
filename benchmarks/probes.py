"""Lone memories that are sure to earn a new insight, timed from their commit to that insight's row."""

import random
import string
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice

import psycopg

from benchmarks.lab import until, until_handled

_THINGS = """
    anchor anvil apricot badger bagpipe balloon banjo barley beacon beetle bellows bison blanket bobbin bonfire
    buckle cactus camel candle canoe canyon carpet castle cello chimney chisel cinnamon clover cobra comet compass
    coral cradle crater cricket crown cymbal daisy dolphin dragon drum dune eagle easel elbow falcon fern ferry
    fiddle flute fossil fountain garlic gazelle geyser ginger giraffe glacier goblet gondola granite guitar hammock
    harbour harp hazel hedgehog helmet heron honey iceberg igloo ivory jaguar jasmine kayak kettle kiln kitten
    ladder lagoon lantern lemon leopard lighthouse lily lizard lobster locket magnet mango maple marble meadow melon
    mitten moose mosaic mustard nutmeg oasis oboe olive onion orchid ostrich otter oyster paddle pagoda panda parrot
    peach pebble pelican penguin pepper pillow plough pony poppy pretzel puffin pumpkin pyramid quilt rabbit radish
    raft raven ribbon saddle saffron salmon sandal scarf shovel sleigh sparrow spinach squirrel statue swan teapot
    temple thimble thistle tiger toffee tomato tractor trumpet tulip turnip turtle umbrella valley velvet violin
    volcano waffle wagon walnut walrus whistle willow windmill yacht zebra
""".split()  # noqa: SIM905


def pairs(seed: int) -> Iterator[tuple[str, str]]:
    """Two tellings of one nonsense story, of about 200 characters, that has little in common with any other."""
    rng = random.Random(seed)
    while True:
        names = ["".join(rng.choices(string.ascii_lowercase, k=6)).title() for _ in range(6)]
        story = (
            "the {0} {6} was under the {7} because {1} had the {8} and the {9} with {2}, so the {10} of {3} "
            "should be on the {11} before {4} has the {12} or the {13} from {5}"
        ).format(*names, *rng.sample(_THINGS, 8))
        yield f"There {story}.", f"Again {story}, as it was then."


class Prober:
    def __init__(self, conn: psycopg.Connection, count: int, seed: int, spaces: Sequence[str] = ("default",)) -> None:
        """Stores the first of each pair, and waits until those have been handled."""
        self._conn = conn
        self._rng = random.Random(seed)
        firsts, seconds = zip(*islice(pairs(seed), count), strict=True)
        homes = list(islice(cycle(spaces), count))
        self._seconds = list(zip(seconds, homes, strict=True))
        stored = conn.execute(
            "INSERT INTO memory_items (content, space, project) "
            "SELECT unnest(%s::text[]), unnest(%s::text[]), 'earlier' RETURNING id",
            [list(firsts), homes],
        )
        until_handled(conn, [row[0] for row in stored])

    @property
    def left(self) -> int:
        return len(self._seconds)

    def time_one(self) -> tuple[float, bool]:
        """Milliseconds until an insight has the memory as a source, and whether that insight is new."""
        time.sleep(self._rng.uniform(0.1, 0.2))
        [memory_id, inserted] = self._conn.execute(
            "INSERT INTO memory_items (content, space, project) VALUES (%s, %s, 'later') RETURNING id, created_at",
            self._seconds.pop(),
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
