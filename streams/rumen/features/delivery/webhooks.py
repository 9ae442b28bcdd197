"""The operator's webhooks: add, list, remove."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from rumen.db import queue
from rumen.db.connection import Connection, fetch_as
from rumen.db.sql import load_sql
from rumen.errors import BadInputError
from rumen.features.delivery import rules
from rumen.text.ids import is_named

_SQL = load_sql("features/delivery/webhooks")

# Its kind in the queue, and its stage among the dead letters.
KIND = "webhook"

Format = Literal["standard", "slack"]


@dataclass(frozen=True)
class Webhook:
    id: UUID
    space: str
    format: Format
    url: str = field(repr=False)
    secret: str = field(repr=False)
    failures: int
    problem: str | None
    created_at: datetime
    waiting: int

    def public(self) -> dict[str, object]:
        shown = vars(self) | {"url": rules.shown_url(self.url)}
        return {name: value for name, value in shown.items() if name != "secret"}


async def add(conn: Connection, url: str, format: Format) -> Webhook:
    """For the caller's space, and the events from now on."""
    values = {"url": rules.checked_url(url), "format": format, "secret": rules.new_secret()}
    return (await fetch_as(conn, Webhook, _SQL["add"], values))[0]


async def listed(conn: Connection, space: str | None = None) -> list[Webhook]:
    return await fetch_as(conn, Webhook, _SQL["listed"], {"space": space})


async def remove(conn: Connection, named: str, space: str | None = None) -> Webhook:
    """Takes the id or its first 8 digits. No message repeats it, since it may be the URL by mistake."""
    found = [each for each in await listed(conn, space) if is_named(each.id, named)]
    if not found:
        raise BadInputError("No webhook has that id. See `rumen webhook list`.")
    if len(found) > 1:
        raise BadInputError(
            "Several webhooks' ids start like that. Give the whole id, from `rumen webhook list --json`."
        )
    await conn.execute(_SQL["remove"], {"id": found[0].id})
    await queue.drop(conn, KIND, [found[0].id])
    return found[0]
