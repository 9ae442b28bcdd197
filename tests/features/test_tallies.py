"""The counters and the histogram of `/metrics`."""

import asyncio
import time

from prometheus_client.parser import text_string_to_metric_families

from rumen.features.delivery import tallies
from rumen.features.delivery.feature import publish
from rumen.stream.monitor import metrics
from tests.support.bench import open_bench
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.site import eventually


def values(families):
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


async def counted(conn):
    return values(metrics.counters(await tallies.read(conn)))


async def test_counts_cover_all_workers_once_and_never_fall(site, model, conn):
    ids = [site.insert(text) for text in WEBHOOKS[:2]] + [site.insert(TIME_ZONES[0], privacy_tags=["legal"])]
    for share in (ids[:1], ids, ids):
        async with open_bench(site, model.env) as worker:
            await worker.handle(*share)
            await worker.settle()
            await publish(worker.ctx)
    before = await counted(conn)
    assert (before["rumen_memories_total", "done"], before["rumen_memories_total", "skipped"]) == (2, 1)
    assert before["rumen_insights_total", "created"] == 1
    assert before["rumen_calls_total", "synthesize"] == model.counts().calls == 1

    site.sql("DELETE FROM memory_items; UPDATE rumen.spend SET day = day - 500")
    async with open_bench(site) as worker:
        await worker.handle(*ids)
        await publish(worker.ctx)
        await worker.duty("retention")
        await worker.duty("merge tallies")
    assert site.sql("TABLE rumen.spend") == []
    assert await counted(conn) == before | {("rumen_insights_total", "withdrawn"): 1}


async def test_the_delay_counts_from_the_commit_that_caused_a_live_insight(keyless, site, conn):
    def ago(seconds):
        return round(1000 * (time.time() - seconds))

    for texts, live in ((WEBHOOKS[:2], True), (TIME_ZONES, False)):
        first, second = (site.insert(text) for text in texts)
        await tallies.note_commits(keyless.ctx, [(first, ago(900)), (second, ago(100))])
        for each in (first, second):
            await keyless.handle(each, live=live)
        await tallies.note_commits(keyless.ctx, [(second, ago(-1))])  # A recall.
    await publish(keyless.ctx)
    found, name = await counted(conn), "rumen_insight_delay_seconds"
    assert [found[f"{name}_bucket", bound] for bound in ("60.0", "300.0", "+Inf")] == [0, 1, 1]
    assert 100 <= found[f"{name}_sum",] <= 300


def test_the_real_stream_is_measured(streaming):
    streaming.start_worker()
    eventually(
        lambda: streaming.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep' AND due_at > now() AND worker IS NULL")
    )
    for text in TIME_ZONES:
        streaming.insert(text)
    eventually(lambda: streaming.sql("SELECT 1 FROM rumen.events WHERE published"))
    found = values(text_string_to_metric_families(asyncio.run(metrics.exposition(streaming.settings)).decode()))
    assert (found["rumen_memories_total", "done"], found["rumen_insight_delay_seconds_count",]) == (2, 1)
    assert found["rumen_insight_delay_seconds_sum",] > 0
