"""The events that changes give, and their way to the topic and the stream."""

import asyncio
import json
from datetime import datetime

import pytest

from rumen.db.pool import lock_derived
from rumen.features.delivery.feature import publish
from rumen.insights import publish as insights
from rumen.insights.withdraw import dissolve
from rumen.ops.forget_space import forget_space
from rumen.stream.kafka.topics import Topics
from tests.support.api import Api
from tests.support.bench import open_bench
from tests.support.kafka import records
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.review import TABS, add_series, change, registry, scanned_cluster
from tests.support.site import eventually


async def news(bench, about="insight"):
    """What has happened since the last call."""
    await publish(bench.ctx)
    found, bench.published = bench.published, []
    return [(each["type"].split(".")[2], each["subject"]) for each in found if about in each["type"]]


async def test_an_insight_is_created_changed_and_withdrawn_in_order(keyless):
    ids = await add_series(keyless, WEBHOOKS[:3])
    insight = str(keyless.insights()[0]["id"])
    for memory in ids:
        await change(keyless, memory)
    assert await news(keyless) == [(each, insight) for each in ("created", "changed", "changed", "withdrawn")]
    assert await news(keyless) == []


async def test_a_rewrite_that_changes_nothing_and_a_rollback_give_no_event(keyless):
    await add_series(keyless, WEBHOOKS[:2])
    ids = [keyless.insights()[0]["id"]]
    assert len(await news(keyless)) == 1
    async with keyless.ctx.store.transaction() as conn:
        await lock_derived(conn, None)
        await insights.quote_again(keyless.ctx, conn, ids)
        async with conn.transaction(force_rollback=True):
            await dissolve(keyless.ctx, conn, ids)
    assert await news(keyless) == []


@pytest.mark.parametrize("published", [True, False])
async def test_a_refusal_withdraws_only_what_was_published(site, model, published):
    model.script("literal", task="insight", reply={"items": [{"key": "0", "verdict": "unrelated"}]})
    async with open_bench(site, None if published else model.env) as first:
        await add_series(first, WEBHOOKS[:2])
    async with open_bench(site, model.env) as bench:
        await bench.settle()
        assert (bench.insights(), site.sql("TABLE rumen.patterns")) == ([], [])
        assert [each for each, _ in await news(bench)] == (["created", "withdrawn"] if published else [])


async def test_a_forgotten_spaces_withdrawals_are_published_and_then_deleted(keyless, site):
    await add_series(keyless, WEBHOOKS[:2], space="ana")
    [(_, insight)] = await news(keyless)
    assert [(await forget_space(keyless.ctx.settings, "ana")).changed for _ in range(2)] == [True, False]
    await publish(keyless.ctx)
    sent = [(each["type"], each["subject"], each["space"]) for each in keyless.published]
    assert (sent, site.sql("TABLE rumen.events")) == ([("rumen.insight.withdrawn", insight, "ana")], [])


async def test_a_question_and_a_draft_are_announced_once(bench):
    await scanned_cluster(bench)
    assert await news(bench, "doctrine") == [("drafted", str(registry(bench.site)[0]["id"]))]
    await add_series(bench, TABS, source_type="decision")
    async with bench.ctx.store.transaction() as conn:
        await lock_derived(conn, None)
        await insights.surface(bench.ctx, conn, [each["id"] for each in bench.insights()], live=False)
    assert await news(bench, "question") == [("asked", str(bench.site.value("SELECT id FROM rumen_questions")))]


async def test_no_worker_overtakes_another_and_a_failed_send_is_repeated_under_its_id(keyless, site):
    await add_series(keyless, WEBHOOKS[:3])
    sending, broken, lost = asyncio.Event(), asyncio.Event(), []

    async def hang_and_fail(events):
        lost.extend(json.loads(event) for _, event in events)
        sending.set()
        await broken.wait()
        raise TimeoutError

    keyless.publish = hang_and_fail
    first = asyncio.create_task(publish(keyless.ctx))
    await sending.wait()
    async with open_bench(site) as other:
        assert await news(other) == []
        broken.set()
        with pytest.raises(TimeoutError):
            await first
        await publish(other.ctx)
    assert other.published[: len(lost)] == lost
    assert [each["type"] for each in other.published if "insight" in each["type"]] == [
        "rumen.insight.created",
        "rumen.insight.changed",
    ]


async def test_the_stream_reports_a_withdrawal_in_its_own_space_only(keyless):
    api, gone = Api(keyless.site), {}
    for space in ("ana", "default"):
        ids = await add_series(keyless, WEBHOOKS[:2], space=space)
        gone[space] = str(keyless.insights()[0]["id"])
        start = api.read("/insights", space=space)["revision"]
        await change(keyless, ids[0])
        assert api.read("/insights", space=space)["revision"] > start
    await add_series(keyless, TIME_ZONES)
    with api.stream("GET", "/insights/stream", headers={"Last-Event-ID": "0"}) as stream:
        lines = (line.split(": ", 1)[1] for line in stream.iter_lines() if line.startswith(("event:", "data:")))
        assert (next(lines), json.loads(next(lines))["id"], next(lines)) == ("withdrawn", gone["default"], "insight")


def test_the_topic_carries_cloud_events_with_no_text(streaming):
    streaming.start_worker()
    for text in WEBHOOKS[:2]:
        streaming.insert(text, space="ana")
    namespace = streaming.settings.namespace
    record, *_ = eventually(lambda: records(streaming, [Topics(namespace).events]), pause=0.5)
    event, insight = json.loads(record.value), str(streaming.value("SELECT id FROM rumen_insights"))
    assert record.key.decode() == insight
    assert dict(record.headers) == {"content-type": b"application/cloudevents+json; charset=UTF-8"}
    assert datetime.fromisoformat(event.pop("time")).tzinfo
    assert event.pop("sequence").isdecimal()
    assert event == {
        "specversion": "1.0",
        "id": str(streaming.value("SELECT id FROM rumen.events ORDER BY revision LIMIT 1")),
        "source": f"/rumen/{namespace}",
        "type": "rumen.insight.created",
        "subject": insight,
        "space": "ana",
    }
