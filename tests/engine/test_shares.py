"""No request to a provider mixes two spaces, and no space takes all of the day's caps."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager
from decimal import Decimal
from uuid import uuid4

import psycopg
import pytest

from rumen.db.connection import fetch_column
from rumen.engine.paid import tasks
from rumen.engine.paid.calls import run_call
from rumen.engine.paid.spending import LedgerMeter
from rumen.engine.paid.tasks import Lane
from rumen.errors import OverBudgetError
from rumen.registry import FEEDS
from rumen.stream import handlers
from rumen.stream.kafka.notices import Change
from rumen.stream.router import LIVE_BURST, Router
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS, related_pairs
from tests.support.redo import redo
from tests.support.review import add_series, close_window
from tests.support.searching import searching

MARKERS = {"ana": "Quokkaberg", "tom": "Zanzibarton"}


def spent(site, column="calls"):
    return {
        row["space"]: row["sum"] for row in site.sql(f"SELECT space, sum({column}) FROM rumen.spend GROUP BY space")
    }


async def test_each_request_holds_one_spaces_texts_and_is_booked_to_it(site, model):
    ids = [
        site.insert(f"{text} Seen at {marker}.", space=space)
        for text in (*WEBHOOKS[:2], *TIME_ZONES)
        for space, marker in MARKERS.items()
    ]
    async with open_bench(site, model.openai_env | model.env | {"RUMEN_WRITES": "insights"}) as bench:
        await bench.handle(*ids, live=False)
        await bench.settle()
        await bench.sweep()
        async with searching(bench) as recall:
            await recall.search("What happened at Quokkaberg?", space="ana")

    for request in model.requests():
        assert sum(marker in str(request["body"]) for marker in MARKERS.values()) <= 1
    assert spent(site) == {"ana": 1, "tom": 1}
    booked = {(row["space"], row["pass"]) for row in site.sql("SELECT space, pass FROM rumen.spend WHERE usd > 0")}
    assert booked == {("ana", "search")} | {
        (space, name) for space in MARKERS for name in ("index", "synthesize", "writeback")
    }


async def test_a_task_whose_space_is_unknown_is_refused(keyless):
    with pytest.raises(psycopg.errors.NotNullViolation):
        async with keyless.ctx.store.transaction() as conn:
            await tasks.enqueue(conn, Lane("synthesize", live=True), {uuid4(): 1})


async def test_a_source_from_another_space_than_its_tasks_is_never_sent(site, model):
    async with open_bench(site, model.env) as bench:
        await bench.handle(*(site.insert(text, space="ana") for text in WEBHOOKS[:2]))
        site.sql("UPDATE rumen.tasks SET space = 'tom'")
        await bench.settle()
    assert model.requests() == []
    assert "SourceInAnotherSpaceError" in site.value("SELECT reason FROM rumen.tasks")


async def add_pair(bench, pair, space):
    await bench.handle(*(bench.site.insert(text, space=space) for text in pair))
    await bench.settle()


def methods(bench, space):
    return [each["method"] for each in bench.insights() if each["space"] == space]


async def test_a_busy_space_leaves_half_of_the_calls_and_a_late_one_gets_its_own(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_SOFT": "4"}) as bench:
        await bench.add(WEBHOOKS[0], space="quiet")
        for pair in related_pairs(4):
            await add_pair(bench, pair, "busy")
        assert methods(bench, "busy") == ["model", "model", "extractive", "extractive"]
        assert "its share of today's model calls" in site.value("SELECT DISTINCT reason FROM rumen.tasks")

        await bench.add(WEBHOOKS[1], space="quiet")
        await add_pair(bench, TIME_ZONES, "new")
        assert methods(bench, "quiet") == methods(bench, "new") == ["model"]
        bench.next_day()
        await bench.settle()
        assert methods(bench, "busy") == ["model"] * 4


async def test_the_only_space_may_use_the_whole_cap(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_SOFT": "3"}) as bench:
        for pair in related_pairs(4):
            await add_pair(bench, pair, "busy")
    assert spent(site) == {"busy": 3}


@pytest.mark.parametrize(
    ("calls", "usd", "live", "expected"),
    [(1, "0", True, [8, 4]), (1, "0", False, [4, 2]), (0, "0.125", True, [8, 4]), (0, "0.125", False, [4, 2])],
)
async def test_the_ledger_alone_holds_each_share_against_racing_workers(site, calls, usd, live, expected):
    async with open_bench(site, {"RUMEN_MAX_LLM_CALLS_HARD": "16"}) as bench:
        await bench.add(WEBHOOKS[0], space="quiet")
        for space, most in zip(MARKERS, expected, strict=True):
            meter = LedgerMeter(bench.ctx, "synthesize", live=live, space=space)
            tries = [meter.reserve(Decimal(usd), calls=calls) for _ in range(12)]
            results = await asyncio.gather(*tries, return_exceptions=True)
            assert sum(isinstance(result, OverBudgetError) for result in results) == 12 - most


async def test_a_space_past_its_dollars_waits_for_calls_and_vectors_and_holds_up_no_other(site, model):
    async with open_bench(site, model.openai_env | model.env) as bench:
        await bench.add(UNRELATED[0], space="tom")
        await LedgerMeter(bench.ctx, "synthesize", live=True, space="ana").reserve(Decimal(1), calls=0)
        ids = {space: [site.insert(text, space=space) for text in WEBHOOKS[:2]] for space in MARKERS}
        await bench.handle(*ids["ana"], *ids["tom"])
        await bench.settle()
        async with searching(bench) as recall:
            hits = [await recall.search("webhook retries", space=space) for space in MARKERS]

        assert all(hits)
        assert "its share of today's dollars" in bench.outcome(ids["ana"][0], "index")[1]
        assert bench.outcome(ids["tom"][0], "index") == ("done", "by keywords and openai vector")
        assert (methods(bench, "ana"), methods(bench, "tom")) == (["extractive"], ["model"])
        assert site.sql("SELECT space FROM rumen.spend WHERE pass = 'search'") == [{"space": "tom"}]


async def test_a_call_that_a_share_has_refused_is_not_admitted_again_that_day(site, model):
    async with open_bench(site, model.env) as bench:
        await bench.add(UNRELATED[0], space="tom")
        await LedgerMeter(bench.ctx, "index", live=False, space="ana").reserve(Decimal("0.49999"), calls=0)
        await bench.handle(*(site.insert(text, space="ana") for text in WEBHOOKS[:2]), live=False)
        [call] = await bench.admit()
        await run_call(bench.ctx, call)
        bench.skip_waits()
        assert (await bench.admit(), model.counts().calls) == ([], 0)
        await bench.handle(*(site.insert(text, space="tom") for text in WEBHOOKS[:2]), live=False)
        assert len(await bench.admit()) == 1


def queue_tasks(site, spaces, each, state="queued"):
    site.sql(
        "INSERT INTO rumen.tasks (pass, key, live, priority, state, space) SELECT 'graph', gen_random_uuid(), true, 0, "
        "%s, space FROM unnest(%s::text[]) space, generate_series(1, %s)",
        [state, spaces, each],
    )


def in_flight(site):
    return Counter(
        row["space"] for row in site.sql("SELECT DISTINCT space, call FROM rumen.tasks WHERE call IS NOT NULL")
    )


async def test_a_busy_space_leaves_calls_in_flight_free_and_the_least_spent_goes_first(site, model):
    async with open_bench(site, model.env) as bench:
        await bench.add(UNRELATED[0], space="quiet")
        queue_tasks(site, ["busy"], 50)
        await bench.admit()
        assert in_flight(site) == {"busy": 4}

        await LedgerMeter(bench.ctx, "graph", live=True, space="a").reserve(Decimal(0), calls=1)
        queue_tasks(site, [*"abcde"], 5)
        await bench.admit()
        assert in_flight(site) == {"busy": 4, "b": 1, "c": 1, "d": 1, "e": 1}


@pytest.mark.parametrize("spaces", [1, 5000])
async def test_the_gate_reads_few_tasks_and_a_new_one_does_not_wait_behind_the_parked(site, model, spaces):
    tuples_read = (
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname ~ '^tasks' "
        "AND relnamespace = 'rumen'::regnamespace"
    )
    async with open_bench(site, model.env) as bench:
        await bench.add(UNRELATED[0], space="other")
        queue_tasks(site, [f"user {number}" for number in range(spaces)], 20_000 // spaces, "parked")
        site.sql("ANALYZE rumen.tasks")
        queue_tasks(site, ["zoe"], 1)
        site.sql("UPDATE rumen.tasks SET priority = 1 WHERE space = 'zoe'")
        reads, transaction = [], bench.ctx.store.transaction

        @asynccontextmanager
        async def counting(**options):
            async with transaction(**options) as conn:
                [before] = await fetch_column(conn, tuples_read)
                yield conn
                reads.append((await fetch_column(conn, tuples_read))[0] - before)

        bench.ctx.store.transaction = counting
        await bench.admit()
        assert "zoe" in in_flight(site)
        # By now the plans are kept, and no longer made for the values.
        for _ in range(3):
            site.sql("DELETE FROM rumen.tasks WHERE call IS NOT NULL")
            assert await bench.admit()
    assert 0 < max(reads) < 3000


async def test_the_gate_comes_to_every_space_in_turn(keyless):
    names = [f"user {number}" for number in range(100)]
    queue_tasks(keyless.site, names, 1, "parked")
    rotation = tasks.Rotation()
    async with keyless.ctx.store.transaction() as conn:
        turns = [await rotation.next_spaces(conn, Lane("graph", live=True)) for _ in range(4)]
    assert (set(map(len, turns)), set().union(*turns)) == ({32}, set(names))


async def test_drafts_that_one_space_waits_for_leave_another_its_own(site):
    async with open_bench(site, {"DOCTRINE_SCAN_MAX_LLM_CALLS": "1"}) as bench:
        for space in MARKERS:
            await add_series(bench, WEBHOOKS[:3], space=space)
            await close_window(bench)
    assert {row["space"] for row in site.sql("SELECT space FROM rumen.tasks WHERE pass = 'doctrine'")} == set(MARKERS)


async def test_a_quiet_spaces_memory_is_live_while_another_has_used_the_tables_allowance(keyless):
    class Lanes(dict):
        async def notify(self, rows, *, live, since_ms):
            self.update({row.id: live for row in rows})

    async def routed(ids):
        lanes = Lanes()
        notices = [Change.model_validate({"op": "c", "source": {"ts_ms": 1}, "after": {"id": each}}) for each in ids]
        for number, notice in enumerate(notices):
            notice.source.transaction = 3 + number
        await handlers.route(keyless.ctx, lanes, FEEDS["memory_items"], Router(), notices)
        return lanes

    busy = keyless.site.insert_many(f"Note number {number} about deploys" for number in range(80))
    await keyless.handle(busy[0])
    assert sum((await routed(busy)).values()) == LIVE_BURST
    quiet = keyless.site.insert(WEBHOOKS[0], space="quiet")
    lanes = await routed([*busy, quiet])
    assert (lanes[quiet], lanes[busy[-1]]) == (True, False)


async def test_a_dry_run_counts_a_call_for_each_space(site, model):
    async with open_bench(site, model.env) as bench:
        for space in MARKERS:
            await add_pair(bench, WEBHOOKS[:2], space)
    async with open_bench(site, model.env | {"RUMEN_SYNTH_MODEL": "claude-sonnet-4-5"}) as bench:
        assert (await redo(bench, dry_run=True)).calls == 2
