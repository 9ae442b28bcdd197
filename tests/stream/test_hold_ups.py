"""A batch that the store cannot take must not be tried again unchanged for ever."""

import asyncio

import psycopg
import pytest

from rumen.features.memories import feature as memories
from rumen.stream import handlers
from rumen.stream.kafka.notices import Work
from tests.support.notes import UNRELATED


async def work(bench, ids):
    await handlers.work(bench.ctx, [Work(feed="memory_items", ids=ids, since_ms=0)], live=False)


@pytest.mark.parametrize("limit", ["statement_timeout", "idle_in_transaction_session_timeout"])
async def test_a_batch_that_runs_out_of_time_is_split(keyless, site, monkeypatch, limit):
    extract = memories.extract

    async def slow_for_many(ctx, ids, live):
        if len(ids) > 1:
            async with ctx.store.transaction() as conn:
                await conn.execute(f"SET LOCAL {limit} = 10")
                await asyncio.sleep(0.3)
                await conn.execute("SELECT pg_sleep(1)")
        return await extract(ctx, ids, live=live)

    monkeypatch.setattr(memories, "extract", slow_for_many)
    ids = site.insert_many(UNRELATED[:2])
    await work(keyless, ids)
    assert [keyless.outcome(each, "extract")[0] for each in ids] == ["done", "done"]


async def test_a_row_past_a_limit_of_postgres_becomes_a_dead_letter(keyless, site, monkeypatch):
    async def too_large(ctx, ids, live):
        raise psycopg.errors.ProgramLimitExceeded

    monkeypatch.setattr(memories, "extract", too_large)
    ids = [site.insert(UNRELATED[0])]
    await work(keyless, ids)
    [letter] = site.sql("SELECT id, reason FROM rumen.dead_letters")
    assert (letter["id"], letter["reason"].split()[0]) == (ids[0], "ProgramLimitExceeded")
