"""What a webhook is sent. Text is read just before, through the checks that every reader applies."""

import html
import re
from collections import Counter
from typing import Any

import orjson

from rumen.db.connection import Connection, fetch
from rumen.engine.plugin import Context
from rumen.features.delivery.deliveries import Delivery
from rumen.text.ids import short_id

_WITHDRAWN = "rumen.insight.withdrawn"
_HEADINGS = {
    "rumen.insight.created": "New insight",
    "rumen.insight.changed": "Changed insight",
    _WITHDRAWN: "Withdrawn insight",
    "rumen.question.asked": "Question",
    "rumen.doctrine.drafted": "Drafted doctrine",
}
_MENTION = re.compile(r"@(?=\w)")


async def body_of(ctx: Context, conn: Connection, delivery: Delivery) -> bytes | None:
    """None if there is nothing to send."""
    if delivery.dismissed:
        return None
    event, data = delivery.event, await _data(ctx, conn, delivery)
    if delivery.format == "standard":
        envelope = {"id": event.id, "type": event.type, "timestamp": event.time, "sequence": event.sequence}
        return orjson.dumps(envelope | {"data": {"space": event.space} | data})
    if not (lines := _lines(delivery, data)):
        return None
    text = _inert("\n".join(filter(None, lines)))
    return orjson.dumps({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})


async def _data(ctx: Context, conn: Connection, delivery: Delivery) -> dict[str, Any]:
    event = delivery.event
    if delivery.folded:
        return {"counts": dict(Counter(each["type"] for each in delivery.folded)), "events": delivery.folded}
    readers = {noun: query for each in ctx.passes for noun, query in each.for_webhooks.items()}
    values = {"id": event.subject, "space": event.space}
    found = [] if event.type == _WITHDRAWN else await fetch(conn, readers[event.type.split(".")[1]], values)
    return {"id": event.subject} | (found[0] if found else {"text": None})


def _lines(delivery: Delivery, data: dict[str, Any]) -> list[str | None]:
    event = delivery.event
    if delivery.folded:
        counts = (f"{_HEADINGS[name]}s: {count:,}" for name, count in data["counts"].items())
        return ["Rumen has worked through a batch. `rumen brief` shows the best of it.", *counts]
    heading = f"{_HEADINGS[event.type]} {short_id(event.subject)}"
    if data["text"] is None:
        return [heading] if event.type == _WITHDRAWN else []
    return [f"{heading} ({', '.join(data['projects'])})", data.get("title"), data["text"], data.get("context")]


def _inert(text: str) -> str:
    """Slack's mentions and links need `<`. Services that copy its format also act on a bare `@channel`."""
    return _MENTION.sub("@\u200b", html.escape(text, quote=False))
