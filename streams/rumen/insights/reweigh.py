"""Gives what was indexed under earlier term rules its present terms. It runs once for each version of the rules.

Only weights, terms and their counts change. Hashes stay, so nothing is withdrawn, embedded or paid for again.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from rumen.db.connection import fetch
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Duty, Pass
from rumen.engine.remask import never_again, pages
from rumen.insights.searchable import entry_by_substance
from rumen.logs import logger
from rumen.search.documents import IndexChange, count_terms, integers_literal, recount, sparse_literal, weights_from
from rumen.search.types import HAS_STEMS, Document, Entry
from rumen.text.terms import RULES_VERSION

log = logger("index")

NAME = f"weigh by rules {RULES_VERSION}"
# Until a run finishes.
_SECONDS_BETWEEN = 60
_DOCUMENTS_AT_ONCE = 200
# The index holds weights in single precision.
_ROUNDING = 1e-5
_SQL = load_sql("insights/reweigh")


def _changed(rows: Sequence[Mapping[str, Any]]) -> list[Entry]:
    entries = []
    for row in rows:
        entry = entry_by_substance(Document(**{field.name: row[field.name] for field in fields(Document)}))
        old = weights_from(row["weights"])
        if old.keys() != entry.weights.keys() or any(abs(old[term] - entry.weights[term]) > _ROUNDING for term in old):
            entries.append(replace(entry, shapes=frozenset(row["terms"]) - old.keys() - {HAS_STEMS}))
    return entries


async def _rewrite(ctx: Context, stale: Sequence[Entry]) -> int:
    """Returns how many it could lock. They are read again, since they may have changed meanwhile."""
    async with ctx.store.transaction() as conn:
        rows = {row["id"]: row for row in await fetch(conn, _SQL["lock"], {"ids": [e.document.id for e in stale]})}
        entries = await asyncio.to_thread(_changed, list(rows.values()))
        values = {
            "ids": [entry.document.id for entry in entries],
            "weights": [sparse_literal(entry.weights) for entry in entries],
            "terms": [integers_literal(entry.terms) for entry in entries],
        }
        await conn.execute(_SQL["rewrite"], values)
        counts = recount([rows[entry.document.id] for entry in entries], entries)
        await count_terms(conn, IndexChange([], set(), {}, *counts))
    return len(rows)


async def _reweigh(ctx: Context) -> None:
    found = done = 0
    async for rows in pages(ctx, _SQL["page"], _DOCUMENTS_AT_ONCE):
        if stale := await asyncio.to_thread(_changed, rows):
            found += len(stale)
            done += await _rewrite(ctx, stale)
    if done == found:
        await never_again(ctx, NAME)
    if done:
        log.info("weighed again", texts=done)


PASS = Pass(duties=[Duty(NAME, _SECONDS_BETWEEN, _reweigh)])
