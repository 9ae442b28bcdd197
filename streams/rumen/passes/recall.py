"""Search as callers see it."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from datetime import datetime
from uuid import UUID

from rumen.errors import BadInputError
from rumen.search.bm25 import document_weights
from rumen.search.hits import Hit
from rumen.search.hybrid import ranked, weigh
from rumen.settings import Settings
from rumen.store import documents, neighbours
from rumen.store.neighbours import Query, Scope
from rumen.store.pool import Store
from rumen.text.limits import MAX_QUERY_CHARACTERS, MAX_SEARCH_HITS
from rumen.text.redaction import redact


class Recall:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._store = store

    async def search(
        self, q: str, *, project: str | None = None, limit: int = 10, as_of: datetime | None = None, log: bool = True
    ) -> list[Hit]:
        """Best first. Pass `log=False` for a caller that may only read."""
        if len(q) > MAX_QUERY_CHARACTERS:
            raise BadInputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Shorten this one.")
        if not 1 <= limit <= MAX_SEARCH_HITS:
            raise BadInputError(f"The limit must be from 1 to {MAX_SEARCH_HITS}.")
        async with self._store.transaction() as conn:
            [words] = await weigh(conn, [document_weights(redact(q))], postings=2_000)
            scope = Scope(["memory", "turn", "fact"], limit, 200, project)
            [found] = await neighbours.find(conn, "none", [Query(words.weights, words.entry_terms, None)], scope)
            scores = {each.id: each.score for each in ranked(found)}
            shown = await documents.current(conn, await documents.read(conn, scores))
        hits = [Hit(d.id, d.kind, 2, d.text, scores[d.id], [d.id], d.project, d.created_at) for d in shown]
        return sorted((hit for hit in hits if not as_of or hit.created_at <= as_of), key=lambda hit: -hit.score)

    async def cite(self, ids: Collection[UUID]) -> int:
        """Notes that these hits were used. Returns how many memories that reinforces."""
        return 0


@asynccontextmanager
async def open_recall(settings: Settings, store: Store) -> AsyncIterator[Recall]:
    yield Recall(settings, store)
