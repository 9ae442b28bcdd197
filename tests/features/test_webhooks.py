"""Webhooks, against receivers on loopback."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from rumen.features.delivery import rules
from rumen.features.delivery.feature import publish
from rumen.stream.kafka.topics import Topics
from rumen.stream.monitor import health_queries
from rumen.stream.monitor.lag import task_lags
from tests.support.kafka import records
from tests.support.notes import TIME_ZONES, WEBHOOKS, related_pairs
from tests.support.receiver import SECRET_PATH, Receiver
from tests.support.review import TABS, add_series, change, scanned_cluster
from tests.support.site import eventually

CREATED, CHANGED, WITHDRAWN = (f"rumen.insight.{each}" for each in ("created", "changed", "withdrawn"))


@pytest.fixture
def receiver(site):
    started = []

    def start(*options, status=204):
        started.append(Receiver(status))
        [started[-1].added] = site.json("webhook", "add", started[-1].url, *options)
        return started[-1]

    yield start
    for each in started:
        each.close()


async def deliver(bench, *, skip_waits=True):
    await publish(bench.ctx)
    if skip_waits:
        bench.site.sql("UPDATE rumen.webhooks SET paused_until = now(); UPDATE rumen.deliveries SET due_at = now()")
    await bench.drain("webhook")


async def test_each_kind_of_event_arrives_signed_with_its_text_in_its_space_only(bench, site, receiver):
    mine, anas = receiver(), receiver("--space", "ana")
    await scanned_cluster(bench)
    await add_series(bench, TABS, source_type="decision")
    site.sql("UPDATE rumen.events SET at = at - interval '1 minute'")
    await deliver(bench)

    got = {each["type"]: each["data"] for each in mine.verified()}
    assert got["rumen.question.asked"]["text"] in [row["question"] for row in site.sql("TABLE rumen_questions")]
    assert got["rumen.doctrine.drafted"]["text"] == site.value("SELECT doctrine_text FROM doctrine_registry")
    assert got[CREATED]["text"] == bench.insights()[-1]["insight_text"]
    assert {each["id"] for each in mine.verified()} == {each["id"] for each in bench.published}
    assert (anas.requests, site.sql("TABLE rumen.deliveries")) == ([], [])
    with pytest.raises(WebhookVerificationError):
        Webhook(anas.added["secret"]).verify(mine.requests[0].body, mine.requests[0].headers)


@pytest.mark.parametrize("how", ["DELETE FROM memory_items", "UPDATE memory_items SET privacy_tags = '{legal}'"])
async def test_a_forgotten_source_is_not_delivered_even_before_its_withdrawal(bench, site, receiver, how):
    standard, slack = receiver(), receiver("--format", "slack")
    await scanned_cluster(bench)
    await add_series(bench, TABS, source_type="decision")
    site.sql("UPDATE rumen.events SET at = at - interval '1 minute'")
    await publish(bench.ctx)
    site.sql(how)
    await deliver(bench)
    assert len(standard.requests) == len(bench.published) >= 4
    assert all(
        each["data"].keys() == {"id", "space", "text"} and not each["data"]["text"] for each in standard.verified()
    )
    assert slack.requests == []


async def test_a_dismissed_insight_is_not_sent_but_its_withdrawal_is(keyless, site, receiver):
    hook = receiver()
    ids = await add_series(keyless, TABS, source_type="decision")
    site.ok("dismiss", keyless.insights()[0]["id"])
    await deliver(keyless)
    assert (len(keyless.published), hook.requests) == (2, [])
    await change(keyless, ids[0])
    await deliver(keyless)
    assert hook.types() == [WITHDRAWN]


async def test_a_note_cannot_ping_a_channel(keyless, receiver):
    hook = receiver("--format", "slack")
    await add_series(keyless, WEBHOOKS[:2], project="<!channel> @here & <@U123>")
    await deliver(keyless)
    message = hook.verified()[0]
    assert "&lt;!channel&gt; @\u200bhere &amp; &lt;@\u200bU123&gt;" in message["text"]
    assert "idempotent" in message["text"]
    assert ("<" in message["text"], message["mrkdwn"], message["unfurl_links"]) == (False, False, False)


async def test_a_failure_backs_off_shows_and_ends_as_a_dead_letter_that_can_be_retried(keyless, site, conn, receiver):
    hook = receiver(status=503)
    hook.headers = {"Retry-After": "600"}
    await add_series(keyless, TIME_ZONES)
    await deliver(keyless)
    await deliver(keyless, skip_waits=False)
    assert len(hook.requests) == 1
    backlog = await health_queries.backlog(conn)
    assert [each.stage for each in backlog if "answered 503" in each.reason] == ["parked"]
    assert {lag.stage: lag.events for lag in task_lags(backlog)}["delivery"] == 1

    site.sql("UPDATE rumen.deliveries SET at = at - interval '4 days'")
    await deliver(keyless)
    await deliver(keyless)
    [letter] = site.json("failed")
    assert (letter["stage"], len(hook.requests)) == ("webhook", 2)
    shown = [backlog, letter, site.ok("webhook", "list"), site.json("webhook", "list")]
    assert not any(secret in str(shown) for secret in (SECRET_PATH, hook.added["secret"]))

    hook.status = 200
    site.ok("failed", "--retry")
    await keyless.sweep()
    await deliver(keyless)
    assert (len(hook.requests), len({each["id"] for each in hook.verified()})) == (3, 1)
    assert [(each["waiting"], each["problem"]) for each in site.json("webhook", "list")] == [(0, None)]


async def test_a_refused_message_holds_up_its_own_subject_only(keyless, site, receiver):
    hook = receiver(status=400)
    await add_series(keyless, WEBHOOKS[:3])
    await add_series(keyless, TIME_ZONES)
    first, second = (str(each["id"]) for each in keyless.insights())
    await deliver(keyless)
    hook.status, hook.requests = 200, []
    site.sql(
        "UPDATE rumen.webhooks SET paused_until = now();"
        "UPDATE rumen.deliveries SET due_at = now() + attempts * interval '1 hour'"
    )
    await deliver(keyless, skip_waits=False)
    await deliver(keyless)
    sent = [(each["type"], each["data"]["id"]) for each in hook.verified() if "insight" in each["type"]]
    assert sent == [(CREATED, second), (CREATED, first), (CHANGED, first)]


async def test_a_redirect_is_not_followed_and_gone_stops_a_webhook(keyless, site, receiver):
    moved, gone, target = receiver(status=307), receiver(status=410), receiver("--space", "ana")
    moved.headers = {"Location": target.url}
    await add_series(keyless, TIME_ZONES)
    await deliver(keyless)
    await deliver(keyless)
    assert [len(each.requests) for each in (moved, gone, target)] == [2, 1, 0]
    assert [each["id"] for each in site.json("failed")] == [gone.added["id"]]
    for each in (moved, gone):
        site.ok("webhook", "remove", each.added["id"][:8])
    assert site.json("failed") == site.sql("TABLE rumen.deliveries") == []


async def test_a_receiver_that_hangs_delays_no_other(keyless, site, receiver):
    hanging, other = receiver(), receiver("--space", "ana")
    hanging.answering.clear()
    await add_series(keyless, TIME_ZONES)
    sending = asyncio.create_task(deliver(keyless))
    await asyncio.to_thread(eventually, lambda: hanging.requests)
    await add_series(keyless, TIME_ZONES, space="ana")
    await publish(keyless.ctx)
    await asyncio.to_thread(eventually, lambda: other.requests)
    assert site.value("SELECT max(failures) FROM rumen.webhooks") == 0
    hanging.answering.set()
    await sending
    assert hanging.types() == other.types() == [CREATED]


async def test_a_backfill_sends_a_summary_and_live_events_do_not_wait_for_it(keyless, site, receiver, monkeypatch):
    monkeypatch.setattr(rules, "MOST_SENT_SINGLY", 2)
    standard, slack = receiver(), receiver("--format", "slack")
    await keyless.handle(*site.insert_many([*WEBHOOKS[:2], *TABS, *related_pairs(1)[0]]), live=False)
    site.sql("UPDATE rumen.events SET at = at + interval '1 hour'")
    await publish(keyless.ctx)
    bulk = [each["id"] for each in keyless.published]
    await add_series(keyless, TIME_ZONES)
    await deliver(keyless)
    assert standard.types() == [CREATED]

    site.sql("UPDATE rumen.deliveries SET at = now() - interval '1 minute'")
    await deliver(keyless)
    _, summary = standard.verified()
    assert (summary["type"], summary["data"]["counts"][CREATED]) == ("rumen.summary", 3)
    assert [each["id"] for each in summary["data"]["events"]] == bulk
    assert ["New insights: 3" in each["text"] for each in slack.verified()] == [False, True]


async def test_forgetting_a_space_removes_its_webhooks_and_all_that_waits(keyless, site, receiver):
    anas, kept = receiver("--space", "ana", status=410), receiver()
    await add_series(keyless, TIME_ZONES, space="ana")
    await deliver(keyless)
    await add_series(keyless, WEBHOOKS[:2], space="ana")
    site.ok("forget", "--space", "ana", "--yes")
    assert [each["id"] for each in site.json("webhook", "list")] == [kept.added["id"]]
    assert anas.added["id"] not in site.dump_of_rumen()
    await publish(keyless.ctx)
    assert site.sql("TABLE rumen.events") == site.sql("TABLE rumen.announced") == []


def test_a_bad_address_is_refused_without_being_repeated(site):
    for url in ("ftp://127.0.0.1/hush", "127.0.0.1/hush", "http://127.0.0.1:hush/", "http://127.0.0.1/ hush"):
        done = site.run("webhook", "add", url)
        assert (done.returncode, "hush" in done.stderr) == (2, False)
    assert site.json("webhook", "list") == []


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://hush.m.example.com/hush?hush#hush", "https://*.example.com/..."),
        ("https://hush:hush@example.com:8443", "https://example.com:8443/..."),
        ("http://127.0.0.1:9/hush", "http://127.0.0.1:9/..."),
    ],
)
def test_an_address_is_shown_without_its_secret_parts(url, shown):
    assert rules.shown_url(url) == shown


def test_waits_double_up_to_a_limit_and_follow_retry_after():
    assert [rules.wait_seconds(each) for each in (0, 1, 2, 5000)] == [2, 4, 8, 3600]
    assert [rules.pause_seconds(0, each) for each in ("", "soon", "90", "9" * 400)] == [1, 1, 90, 3600]
    assert rules.pause_seconds(0, format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)) == 3600


def test_every_event_outlasts_a_killed_worker_and_a_failing_receiver(streaming, receiver):
    site, hook = streaming, receiver(status=500)
    worker = site.start_worker()
    site.insert_many(TIME_ZONES)
    eventually(lambda: hook.requests)
    # The worker dies with one request unanswered, and with events that it has committed but cannot publish.
    hook.answering.clear()
    failures = len(hook.requests)
    eventually(lambda: len(hook.requests) > failures)
    with site.connect(autocommit=False) as blocker:
        blocker.execute("SELECT FROM rumen.webhooks FOR UPDATE")
        site.insert_many(WEBHOOKS[:2])
        eventually(lambda: site.sql("SELECT 1 FROM rumen.events WHERE NOT published"))
        worker.kill()
        worker.wait()
    site.sql("DELETE FROM memory_items WHERE content = %s", [TIME_ZONES[0]])
    hook.status = 204
    hook.answering.set()
    site.start_worker()

    eventually(lambda: WITHDRAWN in hook.types())
    events = {str(row["id"]): row["type"] for row in site.sql("SELECT id, type FROM rumen.events ORDER BY revision")}
    eventually(lambda: {each.headers["webhook-id"] for each in hook.requests if each.status == 204} == events.keys())
    assert [each for each in events.values() if "insight" in each] == [CREATED, CREATED, WITHDRAWN]
    assert {each["id"]: each["type"] for each in hook.verified()} == events
    on_topic = [json.loads(each.value) for each in records(site, [Topics(site.settings.namespace).events])]
    assert {each["id"]: each["type"] for each in on_topic} == events
    assert "not delivered" in site.logs()
    assert SECRET_PATH not in site.logs() + site.run("status").stdout
