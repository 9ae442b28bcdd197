"""The three tiers: a known name, the index with the graph, and the vaults."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from uuid import UUID

from rumen.db import migrate
from rumen.db.connection import Connection
from rumen.db.pool import Store
from rumen.search import graph, notes, projects, with_graph
from rumen.search import queries as search
from rumen.search.bearing import clearly_bearing
from rumen.search.bm25 import document_weights
from rumen.search.cache import Cache
from rumen.search.fitting import fitted
from rumen.search.fusion import best_first, demoted
from rumen.search.hits import Hit, Results
from rumen.search.latest import latest_first
from rumen.search.matching import SPARE_MATCHES, Meaning, Prepared, SearchRequest, find, prepare, retrieve
from rumen.search.queries import MentionRow, Survey
from rumen.search.relevance import SearchMatch
from rumen.search.showing import hit_for, sources_to_check, supported
from rumen.settings import EmbedderName
from rumen.source import keys

CACHE_BYTES = 16 * 2**20
"""For query vectors and rankings together, half each."""

_WRITTEN = ["memory", "summary", "insight", "doctrine", "turn"]
_CONFIDENT = 0.6
_MENTION_SCORE = 0.8
_MATCH_BYTES = 700

Embed = Callable[[EmbedderName, SearchRequest], Awaitable[str | None]]
"""Gives a query's vector as a literal, or None if there is none to be had now."""


class Searcher:
    def __init__(self, store: Store, embed: Embed) -> None:
        self._store = store
        self._embed = embed
        self._may_be_mapped = True
        self._vectors = Cache[str](CACHE_BYTES // 2)
        self._rankings = Cache[tuple[int, bool, list[SearchMatch]]](CACHE_BYTES // 2)

    async def search(self, request: SearchRequest, max_chars: int | None) -> Results:
        """The request has at most one project, as the caller spelt it."""
        project, near = request.projects[0] if request.projects else None, None
        async with self._store.within(request.space).transaction(live=True) as conn:
            survey = await search.survey(conn, project, request.text)
            if survey.excluded:
                return Results([])
            if project:
                covered, near = await projects.resolve(conn, project, survey.spellings)
                request = replace(request, projects=covered)
            is_known = survey.is_name and not (request.since or request.until)
            hits = await _known(conn, request) if is_known else []
        found: list[SearchMatch] = []
        if not hits:
            hits, found = await self._ranked(request, survey)
        hits = fitted(hits, request.text, max_chars, {each.id: each.piece_start for each in found})
        hits = [hit if hit.projects else replace(hit, projects=[hit.project]) for hit in hits]
        hits = await self._with_keys(hits) if hits and self._may_be_mapped else hits
        return Results(hits, near, projects.notice(project, near)) if project and near is not None else Results(hits)

    async def bearing_on(self, request: SearchRequest) -> list[UUID]:
        """Best first. Not turns, since a prompt is most like the earlier prompts of its own session."""
        store = self._store.within(request.space)
        async with store.transaction(live=True) as conn:
            survey = await search.survey(conn, None, "")
        prepared, meaning = await self._prepared(request, survey, ["memory", "insight", "doctrine"])
        async with store.transaction() as conn:
            return clearly_bearing(prepared.asked, await retrieve(conn, prepared, meaning))

    async def _with_keys(self, hits: list[Hit]) -> list[Hit]:
        async with self._store.transaction(live=True) as conn:
            self._may_be_mapped = await migrate.is_mapped(conn)
            if not self._may_be_mapped:
                return hits
            found = await keys.of(conn, {source for hit in hits for source in hit.sources})
        return [replace(hit, source_keys=[found.get(source) for source in hit.sources]) for hit in hits]

    async def _ranked(self, request: SearchRequest, survey: Survey) -> tuple[list[Hit], list[SearchMatch]]:
        store = self._store.within(request.space)
        meaning, found = await self._matches(request, survey)
        async with store.transaction(live=True) as conn:
            hits = await (with_graph.hits_for if survey.has_graph else _plain)(conn, request, found)
        if survey.has_vault:
            confident = bool(hits) and hits[0].score >= _CONFIDENT
            async with store.transaction() as conn:
                hits += await notes.search(conn, request, meaning, is_small=survey.is_small, by_name_only=confident)
            hits = best_first(hits)
        return _within_unit(hits[: request.limit]), found

    async def _meaning(self, embedder: EmbedderName, request: SearchRequest) -> Meaning:
        key = _digest(embedder, request.space, request.text)
        vector = self._vectors.get(key)
        if vector is None and (vector := await self._embed(embedder, request)):
            self._vectors.put(key, vector, len(vector))
        return Meaning(embedder, vector)

    async def _prepared(self, request: SearchRequest, survey: Survey, kinds: list[str]) -> tuple[Prepared, Meaning]:
        """No transaction waits for the vector: a provider may be slow, and the ledger needs its own connection."""
        meaning = asyncio.create_task(self._meaning(survey.embedder or "none", request))
        try:
            async with self._store.within(request.space).transaction() as conn:
                prepared = await prepare(conn, request, request.scope(kinds), is_small=survey.is_small)
            return prepared, await meaning
        finally:
            meaning.cancel()

    async def _matches(self, request: SearchRequest, survey: Survey) -> tuple[Meaning, list[SearchMatch]]:
        """A ranking depends on the index alone, and its version was read first, so a cached one is never stale."""
        key = _digest(request, survey.embedder)
        if (cached := self._rankings.get(key)) and cached[0] == survey.version:
            # One that was made by keywords, for want of a vector, holds only while there is none.
            meaning = await self._meaning(survey.embedder or "none", request)
            if cached[1] == (meaning.vector is None):
                return meaning, cached[2]
        prepared, meaning = await self._prepared(request, survey, [*_WRITTEN, "fact"])
        async with self._store.within(request.space).transaction() as conn:
            found = await find(conn, prepared, meaning, request.limit + SPARE_MATCHES)
        self._rankings.put(key, (survey.version, meaning.vector is None, found), len(found) * _MATCH_BYTES)
        return meaning, found


def _digest(*parts: object) -> bytes:
    return hashlib.blake2b(repr(parts).encode(), digest_size=16).digest()


def _within_unit(hits: Sequence[Hit]) -> list[Hit]:
    best = max([1.0, *(hit.score for hit in hits)])
    return [replace(hit, score=round(hit.score / best, 4)) for hit in hits]


async def _known(conn: Connection, request: SearchRequest) -> list[Hit]:
    """An entity and its facts, which leave up to half of the places to what mentions it."""
    limit = request.limit
    known = await graph.known_entity(conn, request.text, projects=request.projects, as_of=request.as_of, limit=limit)
    if not known:
        return []
    scope, weights = request.scope([*_WRITTEN, "note"]), document_weights(request.text)
    visible = await search.mentions(conn, scope, weights, limit=limit, also=sources_to_check(known))
    if not (known := supported(known, visible)):
        return []
    listed = [each for each in visible.values() if each.place]
    mentions = demoted(map(_mention, listed), {each.id for each in listed if each.outdated})
    return [*known[: limit - min(len(mentions), limit // 2)], *mentions][:limit]


def _mention(found: MentionRow) -> Hit:
    hit = hit_for(found, _MENTION_SCORE)
    return notes.placed(hit, found.note, found.path) if found.note else hit


async def _plain(conn: Connection, request: SearchRequest, found: Sequence[SearchMatch]) -> list[Hit]:
    visible = await search.visible(conn, [each.id for each in found if each.kind != "fact"])
    hits = best_first(hit_for(visible[each.id], each.score) for each in found if each.id in visible)
    return latest_first(hits, request.text, found)
