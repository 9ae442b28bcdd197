"""Search as callers see it: within the budget, and with its use fed back to reinforce."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from rumen.db.literals import literal
from rumen.db.pool import Store
from rumen.embedder_names import is_hosted
from rumen.engine.paid.spending import LedgerMeter, NoVectorsError, embed_texts
from rumen.engine.plugin import outside_worker
from rumen.errors import BadInputError, RumenError
from rumen.logs import describe, logger
from rumen.models.embedders import Embedder, open_embedder
from rumen.models.failures import ModelError
from rumen.models.local_model import ModelFilesError
from rumen.models.providers import NO_EMBEDDER_KEY
from rumen.search import vectors
from rumen.search.hits import Hit, Results
from rumen.search.matching import SearchRequest
from rumen.search.tiers import Searcher
from rumen.settings import EmbedderName, Settings
from rumen.source import recalls
from rumen.source.recalls import Recalled
from rumen.text.limits import MAX_QUERY_CHARACTERS, MAX_SEARCH_HITS
from rumen.text.periods import named_period
from rumen.text.records import storable
from rumen.text.redaction import is_blank_after_redaction, redact
from rumen.text.requests import is_about_the_asker, subject_of

_log = logger("search")

_MEMORY_KINDS = ("memory", "summary", "doctrine")
_LOG_AFTER_SECONDS = 0.5
_MOST_UNLOGGED = 10_000
_PROVIDER_SECONDS = 5
_KEYWORDS_ONLY = (
    f"Searched by keywords only, since {NO_EMBEDDER_KEY}. "
    "Put it in `.env` in Rumen's home: an MCP client does not pass the shell's variables on."
)


class Recall:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store
        self._ctx = outside_worker(settings, store, self._embedder)
        self._embedders: dict[EmbedderName, Embedder | None] = {}
        self._searcher = Searcher(store, self._embed)
        self._unlogged: deque[Recalled] = deque(maxlen=_MOST_UNLOGGED)
        self._has_unlogged = asyncio.Event()
        self._logging = asyncio.Lock()
        self._lacks_key = False

    async def search(self, q: str, **options: Any) -> list[Hit]:
        """Only the hits of `answer`."""
        return (await self.answer(q, **options)).results

    async def answer(
        self,
        q: str,
        *,
        space: str | None = None,
        project: str | None = None,
        limit: int = 10,
        as_of: datetime | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        max_chars: int | None = None,
        log: bool = True,
    ) -> Results:
        """Best first, by default in the space of the settings. Pass `log=False` for a caller that may only read."""
        if len(q) > MAX_QUERY_CHARACTERS:
            raise BadInputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Shorten this one.")
        if not 1 <= limit <= MAX_SEARCH_HITS:
            raise BadInputError(f"The limit must be from 1 to {MAX_SEARCH_HITS}.")
        if max_chars is not None and max_chars < 1:
            raise BadInputError("`max_chars` must be 1 or more.")
        as_of, since, until = (at and at.replace(tzinfo=at.tzinfo or UTC) for at in (as_of, since, until))
        if since and until and since >= until:
            raise BadInputError("`since` must be before `until`. A date alone means its start, so give the next day.")
        text = " ".join(redact(storable(q)).split())
        if is_blank_after_redaction(text):
            return Results([])
        space, projects = space or self._ctx.settings.space, [storable(project)] if project else None
        subject = subject_of(text)
        period = named_period(subject, as_of or datetime.now(UTC))
        found = await self._searcher.search(
            SearchRequest(subject, space, projects, as_of, since, until, limit, period, is_about_the_asker(text)),
            max_chars,
        )
        hits = found.results
        if log and (memories := [(rank, hit) for rank, hit in enumerate(hits, 1) if hit.kind in _MEMORY_KINDS]):
            self._unlogged.extend(Recalled(hit.id, text, hit.score, rank) for rank, hit in memories)
            self._has_unlogged.set()
        if self._lacks_key:
            return replace(found, notice=" ".join(filter(None, [found.notice, _KEYWORDS_ONLY])))
        return found

    async def bearing_on(self, prompt: str, *, space: str) -> list[UUID]:
        """What clearly bears on it, best first, with sources unchecked. Nobody asked, so it is no recall."""
        if is_blank_after_redaction(text := " ".join(redact(storable(prompt)).split())):
            return []
        request = SearchRequest(text, space, None, None, None, None, limit=1, period=None, is_personal=False)
        return await self._searcher.bearing_on(request)

    async def cite(self, ids: Collection[UUID], *, space: str | None = None) -> int:
        """Notes that these hits were used. Returns how many memories that reinforces."""
        await self.write_log()
        async with self._store.within(space or self._ctx.settings.space).transaction() as conn:
            return await recalls.cite(conn, ids) if await recalls.is_kept(conn) else 0

    async def warm(self) -> None:
        """Loads the embedder now, so that the first search need not. If that fails, the search will say why."""
        with suppress(Exception):
            async with self._store.transaction() as conn:
                name = await vectors.embedder_in_use(conn)
            if embedder := self._embedder(name or self._ctx.settings.embedder or "local"):
                await embedder.warm()

    async def write_log(self) -> None:
        """The log only tunes a ranking, so a failure to write it fails no search."""
        async with self._logging:
            recalled = [self._unlogged.popleft() for _ in range(len(self._unlogged))]
            if not recalled:
                return
            try:
                async with self._store.transaction(durable=False) as conn:
                    if await recalls.is_kept(conn):
                        await recalls.add(conn, recalled)
            except Exception as error:
                _log.warning("could not write the recall log", rows=len(recalled), error=describe(error))

    async def keep_log(self) -> None:
        while await self._has_unlogged.wait():
            await asyncio.sleep(_LOG_AFTER_SECONDS)
            self._has_unlogged.clear()
            await asyncio.shield(self.write_log())

    async def close(self) -> None:
        await self.write_log()
        for embedder in filter(None, self._embedders.values()):
            await embedder.close()

    def _embedder(self, name: EmbedderName) -> Embedder | None:
        if name not in self._embedders:
            self._embedders[name] = open_embedder(name, self._ctx.settings)
        return self._embedders[name]

    async def _embed(self, name: EmbedderName, request: SearchRequest) -> str | None:
        embedder = self._embedder(name)
        self._lacks_key = embedder is None and is_hosted(name)
        if embedder is None:
            return None
        try:
            async with asyncio.timeout(_PROVIDER_SECONDS if is_hosted(name) else None):
                meter = LedgerMeter(self._ctx, "search", live=True, space=request.space)
                [vector] = await embed_texts(name, [request.text], meter, as_query=True)
        except (NoVectorsError, RumenError, TimeoutError) as error:
            # A pause or a spent budget is no news.
            if not isinstance(error, NoVectorsError) or isinstance(error.__cause__, ModelError | ModelFilesError):
                _log.warning("searching by keywords only", error=describe(error.__cause__ or error))
            return None
        return None if vector is None else literal(vector)


@asynccontextmanager
async def open_recall(settings: Settings, store: Store) -> AsyncIterator[Recall]:
    recall = Recall(settings, store)
    chores = [asyncio.create_task(recall.warm()), asyncio.create_task(recall.keep_log())]
    try:
        yield recall
    finally:
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores)
        await recall.close()
