"""Large stores, written straight into Postgres as if Rumen had handled them. Embedding a million would take hours.

A memory's terms are its real ones. Its vector is the sum of its two sentences' real vectors, at unit length.
One memory in five is in a made-up insight, which search does not find. There are no links.
"""

import asyncio
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import psycopg

from benchmarks import corpus
from benchmarks.lab import CAPS_LIFTED, Lab, Running, until
from rumen.db.literals import literal
from rumen.db.sql import blocks, load_sql
from rumen.engine import remask
from rumen.insights import reweigh
from rumen.insights.rules.templates import outline
from rumen.local import control
from rumen.local.throwaway import settings_from
from rumen.models.embedders import open_embedder
from rumen.search.documents import integers_literal, sparse_literal
from rumen.search.entries import entry_for
from rumen.search.types import Document
from rumen.settings import Settings, isolated_environment
from rumen.stream.capture.provision import migrate_store

_SQL = blocks(Path(__file__).with_suffix(".sql"), "name")


@contextmanager
def seeded_stack(lab: Lab, name: str, spaces: Iterable[str], projects: int) -> Iterator[Running]:
    """With one memory for each of `spaces`."""
    with tempfile.TemporaryDirectory() as folder:
        done = (lab.keep or Path(folder)) / name / "seeded"
        if done.parent.exists() and not done.exists():
            raise RuntimeError(f"The seeding of {done.parent} was cut short. Delete that folder.")
        with _uncaptured(lab, done.parent) as stack:
            if not done.exists():
                _fill(lab, stack, spaces, projects)
                done.touch()
            yield stack


@contextmanager
def unread_stack(lab: Lab, records: Iterable[dict]) -> Iterator[Running]:
    """With memories that Rumen knows nothing of, as when it is first attached."""
    with tempfile.TemporaryDirectory() as folder, _uncaptured(lab, Path(folder)) as stack:
        with stack.connect() as conn:
            with conn.cursor().copy("COPY memory_items (content, project, created_at) FROM STDIN") as copy:
                for record in records:
                    copy.write_row(record.values())
            conn.execute("VACUUM ANALYZE")
        yield stack


@contextmanager
def _uncaptured(lab: Lab, home: Path) -> Iterator[Running]:
    """Servers and tables, with the stand-in as the model. A new home has no slot until `rumen up`."""
    env = {**isolated_environment(home.resolve()), **lab.model.env, **CAPS_LIFTED}
    settings = settings_from(env)
    control.start(settings, 0, env, migrate=False, stop_with_parent=True)
    try:
        asyncio.run(migrate_store(settings, create_store=True))
        yield Running(settings, env)
    finally:
        control.stop(settings)


def until_swept(stack: Running) -> None:
    """A worker's start has the whole store looked through."""
    with stack.connect() as conn:
        until(lambda: conn.execute(_SQL["is_swept"]).fetchone(), timeout=300, pause=0.2)


def _fill(lab: Lab, stack: Running, spaces: Iterable[str], projects: int) -> None:
    vectors = _sentence_vectors(lab, stack.settings)
    numbers = {sentence: number for number, sentence in enumerate(vectors)}
    memories = zip(spaces, corpus.projects_of(projects), corpus.sentence_groups(lab, seed=1), strict=False)
    with stack.connect() as conn:
        conn.execute(_SQL["stage"])
        with conn.cursor().copy("COPY sentences FROM STDIN") as copy:
            for row in enumerate(vectors.values()):
                copy.write_row(row)
        with conn.cursor().copy("COPY staged FROM STDIN") as copy:
            for number, (space, project, parts) in enumerate(memories):
                text, at = " ".join(parts), corpus.date_of(number)
                entry = entry_for(Document(None, "memory", "", project, at, text, space=space))
                terms = integers_literal(replace(entry, shapes=outline(text).shapes).terms)
                indexed = (entry.copy_key, sparse_literal(entry.weights), terms, *(numbers[each] for each in parts))
                copy.write_row((number, space, project, at, text, *indexed))
        with _without_indexes(conn):
            conn.execute(_SQL["fill"])
        first = conn.execute("SELECT id, hash FROM rumen.documents LIMIT 1").fetchone()
        if conn.execute(load_sql("source/items")["hashes"], {"ids": [first[0]]}).fetchone() != first:
            raise RuntimeError("The hash in seeding.sql is no longer Rumen's, which would handle every row again.")
        conn.execute(_SQL["finish_duties"], [[remask.NAME, reweigh.NAME]])
        conn.execute("VACUUM ANALYZE")
        conn.execute("CHECKPOINT")


@contextmanager
def _without_indexes(conn: psycopg.Connection) -> Iterator[None]:
    """Building one afterwards is several times quicker than inserting into it."""
    indexes = conn.execute(_SQL["indexes"]).fetchall()
    for name, _ in indexes:
        conn.execute(f"DROP INDEX {name}")
    yield
    for _, definition in indexes:
        conn.execute(definition)


_vectors: dict[str, str | None] = {}


def _sentence_vectors(lab: Lab, settings: Settings) -> Mapping[str, str | None]:
    """Worked out once in a run."""

    async def embed(texts: list[str]) -> None:
        embedder = open_embedder("local", settings)
        for text, vector in zip(texts, await embedder.embed(texts, None, urgent=False), strict=True):
            _vectors[text] = None if vector is None else literal(vector)
        await embedder.close()

    if not _vectors:
        asyncio.run(embed(list(chain.from_iterable(corpus.pools(lab.data)))))
    return _vectors
