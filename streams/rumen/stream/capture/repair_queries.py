"""The shared record of repairs to change capture, which lets any worker carry on where another died."""

from dataclasses import dataclass

from rumen.db.connection import Connection, fetch_as, fetch_column
from rumen.db.sql import load_sql

_SQL = load_sql("stream/capture/repair_queries")


@dataclass(frozen=True)
class Idle:
    seconds: float
    """Since the slot last streamed, or the last repair's time ran out."""
    repairs: int
    connected: bool
    """A new slot has a reader, but does not stream until older transactions have ended."""


async def note_streaming(conn: Connection, slot: str) -> bool:
    """True once after each interruption."""
    return bool(await fetch_column(conn, _SQL["note_streaming"], {"name": slot}))


async def note_idle(conn: Connection, slot: str) -> Idle:
    return (await fetch_as(conn, Idle, _SQL["note_idle"], {"name": slot}))[0]


async def claim(conn: Connection) -> bool:
    """Whether the caller may try a repair now. Each one in a row is given twice the time of the last."""
    return bool(await fetch_column(conn, _SQL["claim"]))


async def start_afresh(conn: Connection) -> None:
    await conn.execute(_SQL["start_afresh"])
