"""Model-written insights: citations, the cache, and sources that change in mid-call."""

import asyncio

import pytest

from rumen.engine.paid.calls import run_call
from rumen.engine.plugin import MAX_ATTEMPTS
from rumen.text.citations import cited
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS, related_pairs

MARKER = "zanzibarite"


async def admitted_pair(bench):
    ids = [bench.site.insert(text) for text in (f"{MARKER}: {WEBHOOKS[0]}", WEBHOOKS[1])]
    await bench.handle(*ids)
    [call] = await bench.admit()
    return ids, call


async def test_an_insight_appears_once_written_by_the_model_and_is_paid_for_once(bench, site, model):
    ids, call = await admitted_pair(bench)
    assert bench.insights() == []
    await asyncio.gather(run_call(bench.ctx, call), run_call(bench.ctx, call))
    [insight] = bench.insights()
    assert insight["method"] == "model"
    assert set(cited(insight["insight_text"])) == {each.hex[:8] for each in ids}
    [spent] = site.json("spend")
    assert (spent["pass"], spent["calls"], model.counts().calls) == ("synthesize", 1, 1)
    assert spent["usd"] == pytest.approx(spent["input_tokens"] / 1e7 + spent["output_tokens"] * 5 / 1e7, abs=1e-6)


async def test_signals_that_arrive_together_share_a_call(bench, site, model):
    await bench.handle(*site.insert_many([*WEBHOOKS[:2], *TIME_ZONES]), live=False)
    await bench.settle()
    assert [each["method"] for each in bench.insights()] == ["model", "model"]
    assert (model.counts().calls, model.counts().items) == (1, 2)


async def test_one_more_instance_costs_no_call_until_the_pattern_has_doubled(bench, model):
    calls = []
    for text in WEBHOOKS:
        await bench.add(text)
        calls.append(model.counts().calls)
    assert calls == [0, 1, 1, 2]
    assert [len(each["source_memory_ids"]) for each in bench.insights()] == [4]


@pytest.mark.parametrize("text", ["Both are alike [#deadbeef].", "Both are alike.", "[#{0}] and [#deadbeef] agree."])
async def test_a_reply_that_cites_wrongly_is_never_surfaced(bench, site, model, text):
    ids, call = await admitted_pair(bench)
    model.script("literal", times=None, reply={"items": [{"key": "0", "text": text.format(ids[0].hex[:8])}]})
    await run_call(bench.ctx, call)
    for _ in range(MAX_ATTEMPTS + 2):
        bench.skip_waits()
        await bench.settle()
    [insight] = bench.insights()
    assert insight["method"] == "extractive"
    assert "deadbeef" not in insight["insight_text"]
    assert model.counts().calls == MAX_ATTEMPTS
    assert site.value("SELECT state FROM rumen.tasks WHERE pass = 'synthesize'") == "failed"


async def test_a_source_tagged_before_the_call_is_never_sent(bench, site, model):
    ids, call = await admitted_pair(bench)
    site.sql("UPDATE memory_items SET privacy_tags = '{legal}' WHERE id = %s", [ids[0]])
    await run_call(bench.ctx, call)
    assert (model.requests(), bench.insights()) == ([], [])


@pytest.mark.parametrize("withdrawn_first", [True, False])
async def test_a_source_forgotten_during_the_call_leaves_no_trace(bench, site, model, withdrawn_first):
    ids, call = await admitted_pair(bench)
    with model.holding():
        calling = asyncio.create_task(run_call(bench.ctx, call))
        await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [ids[0]])
        if withdrawn_first:
            await bench.handle(ids[0])
    await calling
    assert (bench.insights(), site.sql("SELECT * FROM rumen.replies")) == ([], [])
    await bench.sweep()
    assert MARKER not in site.dump_of_rumen()
    assert site.value("SELECT calls FROM rumen.ledger") == 1


async def test_a_member_that_joins_during_the_call_is_a_source(bench, site, model):
    ids, call = await admitted_pair(bench)
    with model.holding():
        calling = asyncio.create_task(run_call(bench.ctx, call))
        await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
        ids.append(site.insert(WEBHOOKS[2]))
        await bench.handle(ids[-1])
    await calling
    await bench.settle()
    assert [(each["method"], each["source_memory_ids"]) for each in bench.insights()] == [("model", ids)]
    assert model.counts().calls == 1


async def test_an_extractive_insight_is_upgraded_in_place_once_there_is_a_key(site, model):
    async with open_bench(site) as keyless:
        for text in related_pairs(1)[0]:
            await keyless.add(text)
        site.sql("UPDATE rumen_insights SET acted_upon = true")
        [before] = keyless.insights()
    async with open_bench(site, model.env) as bench:
        await bench.settle()
        [after] = bench.insights()
    assert (before["method"], after["method"]) == ("extractive", "model")
    assert (after["id"], after["acted_upon"], after["created_at"]) == (before["id"], True, before["created_at"])


async def test_a_call_whose_worker_died_is_made_again(bench, site):
    await admitted_pair(bench)
    site.sql("UPDATE rumen.tasks SET state = 'running', worker = gen_random_uuid(), due_at = now() + '1 hour'")
    await bench.settle()
    assert [each["method"] for each in bench.insights()] == ["model"]
