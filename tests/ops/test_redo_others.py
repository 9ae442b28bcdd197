import asyncio
from collections import Counter

from tests.support.bench import open_bench
from tests.support.conversations import periods, say
from tests.support.notes import WEBHOOKS
from tests.support.redo import redo, snapshot
from tests.support.review import add_series, scanned_cluster


async def test_drafts_and_passages_follow_the_model_but_a_decision_stands(site, model):
    async def calls_with(name):
        async with open_bench(site, model.env | {"RUMEN_SYNTH_MODEL": name}) as bench:
            model.reset()
            untouched = snapshot(site)
            forecast = await redo(bench, dry_run=True)
            assert snapshot(site) == untouched
            assert (await redo(bench)).differences == forecast.differences
            assert (await redo(bench, dry_run=True)).differences == []
            made = Counter(each["task"] for each in model.requests())
            assert made.total() == forecast.calls
            return made, {each.stage for each in forecast.differences} - {"synthesize"}

    async with open_bench(site, model.env) as bench:
        await scanned_cluster(bench)
        await say(bench, "We use Redis.")
    facts = periods(site)

    assert await calls_with("claude-haiku-5-5") == ({}, set())
    assert await calls_with("claude-sonnet-4-5") == ({"insight": 1, "doctrine": 1, "graph": 1}, {"doctrine", "graph"})
    assert await calls_with("claude-haiku-5-5") == ({}, {"doctrine", "graph"})
    site.sql("UPDATE doctrine_registry SET status = 'ratified'")
    assert await calls_with("claude-sonnet-4-6") == ({"insight": 1, "graph": 1}, {"graph"})
    assert site.value("SELECT status FROM doctrine_registry") == "ratified"
    assert periods(site) == facts != []


async def test_links_follow_their_threshold_both_ways(site):
    def links():
        return {frozenset(row.values()) for row in site.sql("SELECT low, high FROM rumen.links")}

    async with open_bench(site) as bench:
        await add_series(bench, WEBHOOKS)
    original = links()

    for env, action, expected in (({"GRAPH_INFERENCE_THRESHOLD": "1"}, "withdrawn", set()), ({}, "added", original)):
        async with open_bench(site, env) as bench:
            forecast = await redo(bench, dry_run=True)
            await redo(bench, passes=["links"])
        listed = {(each.action, frozenset([each.id, *each.sources])) for each in forecast.differences}
        assert listed == {(action, pair) for pair in original} != set()
        assert links() == expected


async def test_boosts_are_worked_out_again_on_request(site):
    async with open_bench(site) as bench:
        memory = site.insert(WEBHOOKS[0], recall_count=30, last_recalled_at="now")
        await bench.handle(memory, feed="memory_recall_log")
    assert site.value("SELECT recall_boost FROM memory_items") > 1.2

    async with open_bench(site, {"RUMEN_REINFORCE_MAX_BOOST": "1.1"}) as bench:
        assert [each.id for each in (await redo(bench, passes=["reinforce"])).differences] == [memory]
        # A boost that was only just written rests for a moment.
        while site.value("SELECT recall_boost FROM memory_items") > 1.2:
            await bench.drain("boost", early=False)
            await asyncio.sleep(0.1)
    assert 1 < site.value("SELECT recall_boost FROM memory_items") <= 1.1
