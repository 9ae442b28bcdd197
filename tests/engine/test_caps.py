"""The gate, the ledger behind it, and paid embeddings."""

import asyncio
from decimal import Decimal

from rumen.engine.add_memory import command_context, store_vector
from rumen.engine.paid.spending import LedgerMeter
from rumen.errors import OverBudgetError
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS, related_pairs


def methods(bench):
    return [each["method"] for each in bench.insights()]


async def test_the_ledger_alone_holds_the_cap_against_racing_workers(site):
    async with open_bench(site, {"RUMEN_MAX_LLM_CALLS_HARD": "7"}) as bench:
        meter = LedgerMeter(bench.ctx, "synthesize", live=True, space="default")
        tries = [meter.reserve(Decimal("0.01"), calls=1) for _ in range(30)]
        results = await asyncio.gather(*tries, return_exceptions=True)
    assert sum(isinstance(result, OverBudgetError) for result in results) == 23
    assert site.sql("SELECT calls, usd FROM rumen.ledger") == [{"calls": 7, "usd": Decimal("0.07")}]


async def test_past_the_soft_cap_insights_are_extractive_until_the_next_day(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_SOFT": "2"}) as bench:
        for text in (*WEBHOOKS[:2], *TIME_ZONES, *related_pairs(1)[0]):
            await bench.add(text)
        assert methods(bench) == ["model", "model", "extractive"]
        assert "RUMEN_MAX_LLM_CALLS_SOFT" in site.value("SELECT reason FROM rumen.tasks WHERE pass = 'synthesize'")

        bench.next_day()
        await bench.settle()
        assert methods(bench) == ["model"] * 3


async def test_bulk_work_leaves_half_of_the_cap_to_live_work(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_HARD": "2"}) as bench:
        for pair in (WEBHOOKS[:2], TIME_ZONES):
            await bench.handle(*site.insert_many(pair), live=False)
            await bench.settle()
        for text in related_pairs(1)[0]:
            await bench.add(text)
        assert methods(bench) == ["model", "extractive", "model"]


async def test_no_call_goes_out_whose_worst_case_would_pass_the_dollar_cap(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_USD_PER_DAY": "0.0001"}) as bench:
        for text in WEBHOOKS[:2]:
            await bench.add(text)
        assert (methods(bench), model.counts().calls) == (["extractive"], 0)
    assert "RUMEN_MAX_USD_PER_DAY" in site.value("SELECT reason FROM rumen.tasks WHERE pass = 'synthesize'")


async def test_embeddings_count_in_dollars_and_wait_past_the_cap(site, model):
    async with open_bench(site, model.openai_env | {"RUMEN_MAX_USD_PER_DAY": "0"}) as bench:
        ids = [await bench.add(text) for text in WEBHOOKS[:2]]
        assert bench.outcome(ids[0], "index")[0] == "parked"
        assert (len(bench.insights()), model.requests()) == (1, [])
    async with open_bench(site, model.openai_env) as bench:
        await bench.drain("index")
        assert bench.outcome(ids[0], "index") == ("done", "by keywords and openai vector")
        assert len(bench.insights()) == 1
    [spent] = site.json("spend")
    assert (spent["pass"], spent["calls"], spent["usd"] > 0) == ("index", 0, True)


async def test_a_stored_vector_is_reused_unless_the_text_has_changed(site, model):
    async with open_bench(site, model.openai_env) as bench:
        memory = await bench.add(WEBHOOKS[0], embedding=str([0.5] * 1536))
        assert (bench.outcome(memory, "index")[1], model.requests()) == ("by keywords and openai vector", [])
        site.sql("UPDATE memory_items SET content = %s", [TIME_ZONES[0]])
        await bench.handle(memory)
        assert [each["body"]["input"] for each in model.requests()] == [[TIME_ZONES[0]]]


async def test_what_a_command_spends_reaches_the_table_once(site, model):
    async with open_bench(site, model.openai_env) as bench:
        await bench.admit()
        async with command_context(bench.ctx.settings) as ctx:
            await store_vector(ctx, WEBHOOKS[0], space="default", pass_name="remember")
        await bench.admit()
        await bench.admit()
        [row] = site.sql("SELECT day, usd FROM rumen.ledger")
        assert bench.spend.total(row["day"]).usd == row["usd"] > 0
