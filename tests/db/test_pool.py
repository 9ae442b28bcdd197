import asyncio
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from rumen.db import pool
from rumen.db.connection import fetch_column
from rumen.db.pool import _OTHER_CONNECTIONS, TRANSIENT_ERRORS, lock_derived, open_store
from rumen.engine.paid.calls import run_call
from rumen.stream import scheduler
from rumen.stream.handlers import handle_rows
from rumen.stream.retry import until_it_works

ASK = "SELECT note FROM jottings WHERE id = %(id)s"
KEPT = "SELECT generic_plans FROM pg_prepared_statements WHERE statement LIKE 'SELECT note%'"


@pytest.fixture
def store(keyless):
    keyless.site.sql("CREATE TABLE public.jottings AS SELECT 1 AS id, 'one'::text AS note")
    return keyless.ctx.store


async def ask(store, times, *, live):
    async with store.transaction(live=live) as conn:
        for _ in range(times):
            assert await fetch_column(conn, ASK, {"id": 1}) == ["one"]
        return await fetch_column(conn, KEPT)


async def test_only_live_work_keeps_its_plans(store):
    assert await ask(store, 8, live=True) == [7]
    assert await ask(store, 8, live=False) == []


async def test_a_kept_plan_whose_column_changes_type_costs_one_retry(store, keyless):
    async with store.transaction(live=True) as conn:
        for _ in range(2):
            await fetch_column(conn, ASK, {"id": 1})
    keyless.site.sql("ALTER TABLE public.jottings ALTER note TYPE varchar(9)")
    errors = []
    for _ in range(6):
        try:
            await ask(store, 1, live=True)
        except TRANSIENT_ERRORS as error:
            errors.append(str(error))
    assert errors == ["a column of the store has just changed its type"]


async def test_bulk_work_cannot_take_every_connection(store):
    async with AsyncExitStack() as held:
        for _ in range(_OTHER_CONNECTIONS):
            await held.enter_async_context(store.transaction())
        waiting = asyncio.create_task(ask(store, 1, live=False))
        await ask(store, 1, live=True)
        assert not waiting.done()
    await waiting


@pytest.mark.parametrize("name", ["synthesize", "doctrine", "graph"])
async def test_calls_that_wait_for_the_lock_leave_other_work_a_connection(store, keyless, name):
    admitted = keyless.site.sql(
        "INSERT INTO rumen.tasks (pass, key, live, priority, state, call, space) "
        "SELECT %s, gen_random_uuid(), false, 0, 'admitted', gen_random_uuid(), 'default' FROM generate_series(1, %s) "
        "RETURNING call",
        [name, keyless.ctx.settings.calls_in_flight],
    )
    async with store.transaction() as peer:
        await lock_derived(peer, ["default"])
        calls = [asyncio.create_task(run_call(keyless.ctx, row["call"])) for row in admitted]
        while keyless.site.sql("SELECT 1 FROM rumen.tasks WHERE state = 'admitted'"):
            await asyncio.sleep(0.02)
        await asyncio.wait_for(scheduler.report(keyless.ctx, ready=True), 10)
        await asyncio.wait_for(ask(keyless.ctx.store, 1, live=False), 10)
        assert not any(each.done() for each in calls)
    await asyncio.gather(*calls)


async def test_a_read_only_store_is_waited_for_on_a_new_connection_and_fails_no_row(store, keyless, site):
    """As a standby is until it has been promoted."""
    memory_id = site.insert("Pin the base image, because a new tag broke the nightly build.")
    with site.connect() as owner:
        owner.execute(f"ALTER DATABASE {site.settings.namespace} SET default_transaction_read_only = on")
        async with open_store(site.settings) as standby:
            ctx = replace(keyless.ctx, store=standby.deriving())
            with pytest.raises(TRANSIENT_ERRORS, match="read-only"):
                await handle_rows(ctx, "memory_items", [memory_id], live=True)
            assert "read-only" in site.run("remember", "Retry with backoff, always.").stderr
            owner.execute(f"ALTER DATABASE {site.settings.namespace} RESET default_transaction_read_only")
            await until_it_works(partial(handle_rows, live=True), ctx, "memory_items", [memory_id])
    assert keyless.outcome(memory_id, "relate")
    assert site.sql("SELECT id FROM rumen.dead_letters") == []


async def test_other_work_gives_way_only_to_a_live_transaction_and_not_for_ever(store, monkeypatch):
    async def pauses():
        with monkeypatch.context() as patched:
            patched.setattr(pool, "asyncio", counting := SimpleNamespace(sleep=AsyncMock()))
            await store.within("another").give_way()
        return counting.sleep.await_count

    async with store.transaction():
        assert await pauses() == 0
    with suppress(ZeroDivisionError):
        async with store.transaction(live=True):
            assert await pauses() == 20
            raise ZeroDivisionError
    assert await pauses() == 0
