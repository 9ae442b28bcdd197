"""What each webhook has yet to be sent. Whoever changes that locks the webhook's row, and then schedules it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from uuid import UUID

import orjson
from more_itertools import chunked

from rumen.db import dead_letters, queue
from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.dead_letters import Letter
from rumen.db.sql import load_sql
from rumen.features.delivery import rules
from rumen.features.delivery.events import Event
from rumen.features.delivery.webhooks import KIND, Format
from rumen.text.ids import short_id

_SQL = load_sql("features/delivery/deliveries")
PRUNE = _SQL["prune"]

_HOLD = {"quiet": rules.QUIET, "longest_hold": rules.LONGEST_HOLD}


@dataclass(frozen=True)
class Delivery:
    id: UUID
    webhook: UUID
    event: Event
    folded: list[dict[str, str]] | None
    attempts: int
    is_last_try: bool
    dismissed: bool
    format: Format
    url: str = field(repr=False)
    secret: str = field(repr=False)
    failures: int
    """The webhook's, since its last success."""


@dataclass(frozen=True)
class SendFailure:
    problem: str
    retry_after: str = ""
    gone: bool = False
    """The receiver has asked for no more."""


@dataclass(frozen=True)
class _Outlook:
    problem: str | None
    due_at: datetime


async def add(conn: Connection, events: Sequence[Event]) -> None:
    """For every webhook of each event's space."""
    if webhooks := await fetch_column(conn, _SQL["lock_in_spaces"], {"spaces": list({each.space for each in events})}):
        await conn.execute(_SQL["add"], {"events": [each.id for each in events], "webhooks": webhooks})
        for webhook in webhooks:
            await _schedule(conn, webhook)


async def schedule(conn: Connection, webhook: UUID | None = None) -> None:
    """Queues this webhook, or all, for the time of its next message."""
    for each in await _lock(conn, webhook):
        await _schedule(conn, each)


async def _lock(conn: Connection, webhook: UUID | None) -> list[UUID]:
    return await fetch_column(conn, _SQL["lock"], {"id": webhook})


async def _schedule(conn: Connection, webhook: UUID) -> None:
    for outlook in await fetch_as(conn, _Outlook, _SQL["outlook"], {"id": webhook} | _HOLD):
        reason = f"webhook {short_id(webhook)} {outlook.problem or 'has messages to send'}"
        await queue.put(conn, KIND, [webhook], reason, outlook.due_at, parked=bool(outlook.problem))


def _event_of(row: dict[str, Any]) -> Event:
    """Takes the event's columns out of the row."""
    return Event(*(row.pop(name) for name in ("event", "revision", "type", "subject", "space", "at")))


async def release(conn: Connection, webhook: UUID) -> None:
    """Lets the held events go once their time has come: a few as they are, and more as summaries."""
    await _lock(conn, webhook)
    if not (rows := await fetch(conn, _SQL["ripe"], {"id": webhook} | _HOLD)):
        return
    held = {row["id"]: _event_of(row) for row in rows}
    dismissed = await fetch_column(conn, _SQL["dismissed"], {"ids": list(held)})
    await drop(conn, dismissed)
    for each in dismissed:
        del held[each]
    if len(held) <= rules.MOST_SENT_SINGLY:
        await conn.execute(_SQL["release"], {"ids": list(held)})
        return
    # Slack is sent only the counts.
    for ids in chunked(held, None if rows[0]["format"] == "slack" else rules.MOST_IN_A_SUMMARY):
        events = (held[each] for each in ids)
        folded = [{"id": e.id, "type": e.type, "subject": e.subject, "sequence": e.sequence} for e in events]
        await conn.execute(_SQL["fold"], {"ids": ids, "folded": orjson.dumps(folded).decode()})


async def next_due(conn: Connection, webhook: UUID) -> Delivery | None:
    for row in await fetch(conn, _SQL["next"], {"id": webhook, "give_up_after": rules.GIVE_UP_AFTER}):
        event = _event_of(row)
        return Delivery(webhook=webhook, event=event, **row)
    return None


async def drop(conn: Connection, ids: Sequence[UUID]) -> None:
    await conn.execute(_SQL["drop"], {"ids": list(ids)})


async def succeeded(conn: Connection, delivery: Delivery) -> None:
    if delivery.failures:
        await conn.execute(_SQL["recovered"], {"id": delivery.webhook})
    await drop(conn, [delivery.id])


async def failed(conn: Connection, delivery: Delivery, failure: SendFailure, jitter: float) -> None:
    if not await _lock(conn, delivery.webhook):
        return
    given_up = failure.gone or delivery.is_last_try
    values = {
        "id": delivery.id,
        "webhook": delivery.webhook,
        "problem": failure.problem,
        "pause": rules.pause_seconds(delivery.failures, failure.retry_after),
        # A dead letter goes as soon as a person retries it.
        "wait": 0.0 if given_up else rules.wait_seconds(delivery.attempts) * jitter,
    }
    await conn.execute(_SQL["failed"], values)
    if given_up:
        dead, what = (delivery.webhook, "it is stopped") if failure.gone else (delivery.id, "a message was given up")
        reason = f"webhook {short_id(delivery.webhook)} {failure.problem}; {what}"
        await dead_letters.add(conn, Letter(dead, None, KIND, reason))
