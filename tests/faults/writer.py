"""Steady writes to the store, and the writer's own record of them."""

import json
import random
import re
import threading
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import psycopg

import rumen.local
from tests.faults.scenes import SCENES, Scene, marker

EXCUSED_TABLE = "CREATE TABLE public.excused (id uuid PRIMARY KEY)"
_PER_SECOND = 10
_SAMPLE = Path(rumen.local.__file__).with_name("sample.jsonl")
_STATEMENTS = {
    "add": "INSERT INTO {} (id, content, project, space) VALUES (%(id)s, %(text)s, %(project)s, %(space)s) "
    "ON CONFLICT DO NOTHING",
    "edit": "UPDATE {} SET content = %(text)s WHERE id = %(id)s",
    "forget": "UPDATE {} SET archived = true WHERE id = %(id)s",
    "delete": "DELETE FROM {} WHERE id = %(id)s",
}
# Of the memories that restate another, so many are put in any space, where they must find nothing of the first.
_STRAYING = 0.2


@dataclass(frozen=True)
class Change:
    id: UUID
    kind: str
    text: str
    space: str
    excused: bool
    """Made while notices were being lost on purpose, so that only a sweep can find it."""
    mapped: bool


class Writer(threading.Thread):
    def __init__(self, url: str, seed: int, scene: Scene = SCENES["plain"]):
        super().__init__(daemon=True)
        self.record: list[Change] = []
        self.excusing = False
        self.share_of_repeats = 0.1
        """How many new memories restate the last, which is what calls for the model."""
        self.turn = threading.Lock()
        self._url = url
        self._scene = scene
        self._random = random.Random(seed)
        self._ending = threading.Event()
        self._conn = None
        contents = (json.loads(line)["content"] for line in _SAMPLE.read_text("utf-8").splitlines())
        self._words = sorted(set(re.findall(r"\b[a-z]{5,}\b", " ".join(contents))))
        self._untouched: list[tuple[UUID, str]] = []
        self._to_restate = None

    def run(self):
        while not self._ending.wait(1 / _PER_SECOND):
            self.write_one()

    def finish(self):
        self._ending.set()
        if self.is_alive():
            self.join()
        if self._conn:
            self._conn.close()

    def write_one(self):
        with self.turn:
            change = self._next_change()
            # A commit whose answer was lost is simply made again.
            while not self._commit(change):
                if self._ending.wait(0.2):
                    return
            self.record.append(change)

    def _next_change(self) -> Change:
        chance = self._random
        words = chance.sample(self._words, 16)
        kind = chance.choices(list(_STATEMENTS), [88, 4, 4, 4])[0] if len(self._untouched) > 20 else "add"
        if kind != "add":
            # An old memory, and once only: a later notice for the same row would make up for a lost one.
            row_id, space = self._untouched.pop(chance.randrange(len(self._untouched) // 2))
        else:
            row_id, space = UUID(int=chance.getrandbits(128), version=4), chance.choice(self._scene.spaces)
            if self._to_restate and chance.random() < self.share_of_repeats:
                words[:14], self._to_restate = self._to_restate[:14], None
                space = space if chance.random() < _STRAYING else self._untouched[-1][1]
            else:
                self._to_restate = words
            self._untouched.append((row_id, space))
        text = f"The {' '.join(words[:8])} fails when {' '.join(words[8:])} for {marker(space)}."
        return Change(row_id, kind, text, space, self.excusing, self._scene.mapped)

    def _commit(self, change: Change) -> bool:
        try:
            self._conn = self._conn or psycopg.connect(self._url, autocommit=True)
            with self._conn.transaction():
                statement = _STATEMENTS[change.kind].format(self._scene.table)
                self._conn.execute(statement, vars(change) | {"project": f"p{change.id.int % 5}"})
                if change.excused:
                    self._conn.execute("INSERT INTO public.excused VALUES (%s) ON CONFLICT DO NOTHING", [change.id])
        except (psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction):
            self._conn = None
            return False
        return True
