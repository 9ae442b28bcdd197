"""The index's documents: redacted text with its BM25 weights."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import orjson
from pgvector import SparseVector

from rumen.db import queue
from rumen.db.connection import Connection, columns, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.search.types import TERM_SPACE, Document, Entry, Statistics, Weights

_SQL = load_sql("search/documents")

_ALL_DOCUMENTS = 0
_SEVERAL_PROJECTS = 0
# These repeat their sources' words. Were they counted, relate's ranking would depend on Rumen's own output.
_UNCOUNTED = ("insight", "doctrine", "summary")


@dataclass(frozen=True)
class IndexChange:
    removed: list[UUID]
    copies: set[UUID]
    originals: dict[UUID, UUID]
    """For each entry that was left out as a copy, what it copies in its project, if that is still there."""
    frequencies: Mapping[str, Counter[int]]
    """By space. To be passed to `count_terms` at the end of the transaction."""
    projects: Mapping[str, dict[int, int]]
    """By space, for each term that was added, a number for the project that used it."""
    spaces: Collection[str] = ()
    """Of all that was removed or offered."""


def sparse_literal(weights: Weights) -> str:
    """As pgvector reads a sparsevec, which is a JSON object with bare keys."""
    body = orjson.dumps(weights, option=orjson.OPT_NON_STR_KEYS).replace(b'"', b"").decode()
    return f"{body}/{TERM_SPACE}"


def weights_from(packed: bytes) -> Weights:
    sparse = SparseVector.from_binary(packed)
    # pgvector's Python side counts dimensions from 0, and its SQL side from 1.
    return {index + 1: value for index, value in zip(sparse.indices(), sparse.values(), strict=True)}


async def replace(conn: Connection, ids: Collection[UUID], entries: Sequence[Entry]) -> IndexChange:
    """Removes the documents with these ids, then adds the entries."""
    removed = await fetch(conn, _SQL["remove"], {"ids": list(ids)})
    former = {row["id"]: row for row in removed}
    added = await _add(conn, entries, former) if entries else set()
    copies = {entry.document.id: entry for entry in entries if entry.document.id not in added}
    counts = recount(removed, [entry for entry in entries if entry.document.id in added])
    spaces = {row["space"] for row in removed} | {entry.document.space for entry in entries}
    return IndexChange(list(former), set(copies), await _originals(conn, copies) if copies else {}, *counts, spaces)


def recount(
    removed: Iterable[Mapping[str, Any]], added: Iterable[Entry]
) -> tuple[Mapping[str, Counter[int]], Mapping[str, dict[int, int]]]:
    """The `frequencies` and `projects` of an `IndexChange`. Each removed row gives its space, kind and terms."""
    frequencies: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for row in removed:
        if row["kind"] not in _UNCOUNTED:
            frequencies[row["space"]].subtract([_ALL_DOCUMENTS, *row["terms"]])
    projects: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for entry in added:
        if entry.document.kind not in _UNCOUNTED:
            frequencies[entry.document.space].update([_ALL_DOCUMENTS, *entry.terms])
            project, used = _project_number(entry.document.project), projects[entry.document.space]
            used |= {
                term: project if used.get(term, project) == project else _SEVERAL_PROJECTS for term in entry.weights
            }
    return frequencies, projects


def _project_number(project: str) -> int:
    return int.from_bytes(hashlib.md5(project.encode(), usedforsecurity=False).digest()[:4], signed=True)


async def _add(conn: Connection, entries: Sequence[Entry], former: Mapping[UUID, Mapping[str, object]]) -> set[UUID]:
    def edited(entry: Entry) -> bool:
        old = former.get(entry.document.id)
        return old is not None and bool(old["edited"] or old["copy_key"] != entry.copy_key)

    values = columns([entry.document for entry in entries]) | {
        "copy_key": [entry.copy_key for entry in entries],
        "edited": [edited(entry) for entry in entries],
        "weights": [sparse_literal(entry.weights) for entry in entries],
        "terms": [integers_literal(entry.terms) for entry in entries],
        "routine": [entry.routine for entry in entries],
    }
    return set(await fetch_column(conn, _SQL["add"], values))


def integers_literal(numbers: Collection[int | None]) -> str:
    # Several times quicker than the driver's own conversion of a list.
    return "{" + orjson.dumps(list(numbers))[1:-1].decode() + "}"


async def _originals(conn: Connection, copies: Mapping[UUID, Entry]) -> dict[UUID, UUID]:
    values = {
        "ids": list(copies),
        "keys": [entry.copy_key for entry in copies.values()],
        "projects": [entry.document.project for entry in copies.values()],
        "spaces": [entry.document.space for entry in copies.values()],
    }
    rows = await fetch(conn, _SQL["originals"], values)
    return {row["id"]: row["original"] for row in rows}


async def count_terms(conn: Connection, change: IndexChange) -> None:
    """Locks rows that every writer of a space needs, so it comes last in its transaction."""
    values: defaultdict[str, list[str]] = defaultdict(list)
    for space, deltas in sorted(change.frequencies.items()):
        if terms := sorted(term for term, delta in deltas.items() if delta):
            values["spaces"].append(space)
            values["terms"].append(integers_literal(terms))
            values["deltas"].append(integers_literal([deltas[term] for term in terms]))
            values["projects"].append(integers_literal(list(map(change.projects.get(space, {}).get, terms))))
    if values:
        await conn.execute(_SQL["count"], values)


async def statistics(conn: Connection, texts: Iterable[tuple[str, Iterable[int]]]) -> dict[str, Statistics]:
    """Takes each text's space and terms. No space's words count in another."""
    wanted: dict[str, set[int]] = {}
    for space, terms in texts:
        wanted.setdefault(space, {_ALL_DOCUMENTS}).update(terms)
    values = {"spaces": list(wanted), "terms": list(map(integers_literal, wanted.values()))}
    found = {}
    for row in await fetch(conn, _SQL["statistics"], values) if wanted else ():
        counts = dict(zip(orjson.loads(row["terms"]), orjson.loads(row["counts"]), strict=True))
        found[row["space"]] = Statistics(counts, set(orjson.loads(row["shared"])), counts.get(_ALL_DOCUMENTS, 0))
    return found


async def read(conn: Connection, ids: Collection[UUID]) -> list[Document]:
    """Oldest first."""
    return await fetch_as(conn, Document, _SQL["read"], {"ids": list(ids)})


async def sources_in(conn: Connection, space: str, among: Collection[UUID] | None = None) -> list[UUID]:
    """The space's documents, less those that are derived from others."""
    return await fetch_column(conn, _SQL["sources_in"], {"space": space, "ids": None if among is None else list(among)})


async def hashes(conn: Connection, ids: Collection[UUID]) -> dict[UUID, str]:
    return {row["id"]: row["hash"] for row in await fetch(conn, _SQL["hashes"], {"ids": list(ids)})}


async def versions(conn: Connection, ids: Collection[UUID]) -> dict[UUID, tuple[str, bool]]:
    """Each one's hash, and whether it is routine."""
    return {row["id"]: (row["hash"], row["routine"]) for row in await fetch(conn, _SQL["hashes"], {"ids": list(ids)})}


async def current(conn: Connection, shown: Sequence[Document]) -> list[Document]:
    """Those that the index, and the store behind it, still hold in this very version."""
    values = {"ids": [document.id for document in shown], "hashes": [document.hash for document in shown]}
    unchanged = set(await fetch_column(conn, _SQL["current"], values))
    return [document for document in shown if document.id in unchanged]


@dataclass(frozen=True)
class DocumentVersion:
    id: UUID
    version: str


async def intact_versions(conn: Connection, ids: Collection[UUID]) -> list[DocumentVersion]:
    """In any space. One that is outdated, or not in the index, is left out."""
    return await fetch_as(conn, DocumentVersion, _SQL["intact_versions"], {"ids": list(ids)})


async def outdated(conn: Connection, ids: Collection[UUID]) -> set[UUID]:
    """Those that the index still holds, though they or their sources have changed in the store."""
    return set(await fetch_column(conn, _SQL["outdated"], {"ids": list(ids)}))


async def await_vectors(conn: Connection, ids: Collection[UUID]) -> None:
    """Queues these documents for the embedder, since no feed brings them to it."""
    await queue.put(conn, "embed", ids, "waiting for its vector")
