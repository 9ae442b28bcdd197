"""What has been spent, and the reservation that fences every paid request."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rumen.db.connection import Connection, fetch, fetch_as, fetch_column
from rumen.db.sql import load_sql
from rumen.engine.paid.budget import Share
from rumen.engine.totals import Totals

_SQL = load_sql("engine/paid/ledger")


@dataclass(frozen=True)
class LedgerDay:
    day: date
    spent: Totals
    incarnation: str
    reconciled: bool
    """Whether the row has been reconciled with Kafka's totals since Postgres may last have been restored."""
    unreported_usd: Decimal
    refused_usd: dict[str, str]


@dataclass(frozen=True)
class Booking:
    """What a request is booked to."""

    space: str
    pass_name: str


async def today(conn: Connection) -> LedgerDay:
    [row] = await fetch(conn, _SQL["today"])
    return LedgerDay(spent=_take_totals(row), **row)


async def shares(conn: Connection, spaces: Collection[str]) -> dict[str, Share]:
    rows = await fetch(conn, _SQL["shares"], {"spaces": list(spaces)})
    return {row.pop("space"): Share(spent=_take_totals(row), **row) for row in rows}


def _take_totals(row: dict[str, Any]) -> Totals:
    return Totals(*(row.pop(name) for name in vars(Totals())))


async def raise_to(conn: Connection, seen: LedgerDay, least: Totals, *, reconciled: bool) -> None:
    """Also takes the dollars that were unreported when the row was `seen` as reported."""
    values: dict[str, Any] = {"day": seen.day, "reported_usd": seen.unreported_usd}
    values["reconciled_in"] = seen.incarnation if reconciled else None
    await conn.execute(_SQL["raise_to"], vars(least) | values)


async def note_refusal(conn: Connection, lane: str, usd: Decimal, *, space: str | None) -> None:
    """For one space that has spent something today, or else for all."""
    statement = _SQL["note_refusal" if space is None else "note_refusal_of_space"]
    await conn.execute(statement, {"lane": lane, "usd": str(usd), "space": space})


async def reserve(conn: Connection, account: Booking, charge: Totals, caps: Totals, *, in_worker: bool) -> date | None:
    """Books the charge and returns the day, unless it passes a cap or a share, or a worker finds it unreconciled."""
    await conn.execute(_SQL["open_day"])
    caps -= (await shares(conn, [account.space]))[account.space].held_back
    values = vars(charge) | {f"max_{name}": cap for name, cap in vars(caps).items()}
    days: list[date] = await fetch_column(conn, _SQL["reserve"], values | vars(account) | {"in_worker": in_worker})
    return days[0] if days else None


async def settle(
    conn: Connection, day: date, account: Booking, correction: Totals, tokens: tuple[int, int], unreported_usd: Decimal
) -> None:
    """Replaces a worst case by what was billed for these input and output tokens."""
    values = {"day": day, "input": tokens[0], "output": tokens[1], "unreported_usd": unreported_usd}
    await conn.execute(_SQL["settle"], values | vars(account) | vars(correction))


async def drop_name(conn: Connection, space: str) -> int:
    """Adds the space's spend to that of the other forgotten ones. Returns how many rows had its name."""
    return (await conn.execute(_SQL["drop_name"], {"space": space})).rowcount


async def by_day_and_pass(conn: Connection, days: int, space: str | None, *, by_space: bool) -> list[dict[str, Any]]:
    """Of one space, or of all. With `by_space` each row has its `space`, which is None for the forgotten ones."""
    return await fetch(conn, _SQL["spend_by_space" if by_space else "spend"], {"days": days, "space": space})


@dataclass(frozen=True)
class Pause:
    role: str
    reason: str
    refused: bool
    active: bool
    """False once it has run out, until a request succeeds and ends it."""
    until: datetime
    """When the provider is tried next."""


async def pauses(conn: Connection) -> dict[str, Pause]:
    return {pause.role: pause for pause in await fetch_as(conn, Pause, _SQL["pauses"])}


async def pause(conn: Connection, role: str, reason: str, *, at_least: float, refused: bool) -> None:
    """Each failure in a row doubles the wait."""
    await conn.execute(_SQL["pause"], {"role": role, "reason": reason, "at_least": at_least, "refused": refused})


async def end_pause(conn: Connection, role: str) -> None:
    await conn.execute(_SQL["end_pause"], {"role": role})


async def end_refusals(conn: Connection) -> None:
    await conn.execute(_SQL["end_refusals"])
