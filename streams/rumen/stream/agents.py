"""The Faust app: one agent per topic, each behind a dispatcher."""

import asyncio
import ssl
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

import faust
from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from faust.types import AppT, TableT

from rumen.db.pool import Store
from rumen.engine.paid import gate
from rumen.engine.paid.calls import run_call
from rumen.engine.paid.spend_table import SpendTable
from rumen.engine.paid.tasks import Rotation
from rumen.engine.plugin import Context, Feed
from rumen.registry import FEEDS
from rumen.settings import Settings
from rumen.source import items
from rumen.stream import handlers
from rumen.stream.dispatcher import Dispatcher, Notice
from rumen.stream.doctrine_window import DoctrineWindow
from rumen.stream.faust_fixes import App, Tables
from rumen.stream.kafka.admin import address
from rumen.stream.kafka.notices import Admitted, BudgetEvent, Change, KeyedChange, LinksChanged, Work
from rumen.stream.kafka.producer import Headers, KafkaNotifier
from rumen.stream.kafka.topics import Topic, Topics
from rumen.stream.router import Router


def create_app(settings: Settings) -> AppT:
    kafka = address(settings)
    tls = ssl.create_default_context() if kafka.tls else None
    login = kafka.username and faust.SASLCredentials(
        username=kafka.username, password=kafka.password, mechanism=kafka.mechanism, ssl_context=tls
    )
    return App(
        settings.namespace,
        broker=[f"kafka://{server}" for server in kafka.servers],
        broker_credentials=login or tls,
        # Faust lets variables such as BROKER_URL override its arguments.
        env={},
        TableManager=Tables,
        store="memory://",
        # Nothing is kept there, but Faust makes the folder.
        datadir=str(settings.home / "faust").replace("{", "{{").replace("}", "}}"),
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        stream_wait_empty=False,
        # The broker's minimum: this is how long a dead worker's partitions stand still.
        broker_session_timeout=6,
        broker_heartbeat_interval=0.5,
        broker_rebalance_timeout=10,
        broker_request_timeout=15,
        broker_commit_interval=0.5,
        broker_max_poll_records=1000,
        producer_request_timeout=15,
        consumer_auto_offset_reset="earliest",
        # A group that formed while its topics were gone is assigned nothing until it sees that they are back.
        consumer_metadata_max_age_ms=5_000,
    )


def create_notifier(app: AppT, topics: Topics) -> KafkaNotifier:
    async def produce(
        topic: str, value: bytes, partition: int, at_ms: int, key: bytes | None, headers: Headers
    ) -> Awaitable[object]:
        try:
            # Faust truncates seconds to milliseconds.
            return await app.producer.send(topic, key, value, partition, (at_ms + 0.5) / 1000, headers)
        except ProducerSendError as error:
            raise KafkaError(str(error)) from error

    return KafkaNotifier(topics, produce)


def add_agents(
    app: AppT, settings: Settings, store: Store, notifier: KafkaNotifier, context: asyncio.Future[Context]
) -> list[Dispatcher[Any]]:
    """Faust needs its agents before it starts, and so before the context is ready."""
    topics = Topics(settings.namespace, settings.partitions)
    dispatchers: list[Dispatcher[Any]] = []

    def agent(
        topic: Topic,
        notice_type: type[Notice],
        handle: Callable[[Sequence[Notice]], Awaitable[None]],
        most_per_batch: int,
        concurrency: int = 1,
    ) -> None:
        dispatcher = Dispatcher(app, store, notice_type, handle, most_per_batch=most_per_batch, concurrency=concurrency)
        channel = app.topic(topic.name, partitions=topic.partitions, allow_empty=True)
        app.agent(channel, name=topic.name)(dispatcher.agent)
        dispatchers.append(dispatcher)
        notifier.shortcuts[topic.name] = dispatcher.offer

    window = DoctrineWindow(app, notifier, topics.doctrine, settings.doctrine_window_seconds)
    charges: TableT[str, list[Any]] = app.Table("budget", partitions=1)
    spend = SpendTable(charges)
    charges.on_recover(spend.on_recover)

    rotation = Rotation()

    async def route(feed: Feed, router: Router, changes: Sequence[Change | KeyedChange]) -> None:
        await handlers.route(await context, notifier, feed, router, changes)

    async def work(notices: Sequence[Work], *, live: bool) -> None:
        await handlers.work(await context, notices, live=live)

    async def collect(events: Sequence[LinksChanged]) -> None:
        await window.collect(await context, events)

    async def admit(events: Sequence[BudgetEvent]) -> None:
        ctx = await context
        for event in events:
            if event.charge:
                spend.add(event.charge)
        ticks = {event.incarnation for event in events if not event.charge}
        await notifier.start_calls(await gate.admit(ctx, spend, rotation, ticks))

    async def call(admitted: Sequence[Admitted]) -> None:
        await run_call(await context, admitted[0].call)

    for feed in FEEDS.values():
        agent(topics.changes(feed.table), Change, partial(route, feed, Router()), 2048)
    agent(topics.source, KeyedChange, partial(route, FEEDS[items.FEED], Router()), 2048)
    agent(topics.live, Work, partial(work, live=True), 16)
    # Two at a time, so that one batch is embedded while the other is in Postgres.
    agent(topics.bulk, Work, partial(work, live=False), 1, concurrency=2)
    agent(topics.budget, BudgetEvent, admit, 2048)
    agent(topics.calls, Admitted, call, 1, concurrency=2 * settings.calls_in_flight)
    agent(topics.doctrine, LinksChanged, collect, 2048)
    app.task(window.close_when_idle)
    return dispatchers
