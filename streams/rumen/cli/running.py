"""What commands that read the store have in common. The slow imports wait until a command runs."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, TypeVar
from uuid import UUID

if TYPE_CHECKING:
    from rumen.db.connection import Connection

Result = TypeVar("Result")


def on_store(action: Callable[["Connection"], Awaitable[Result]], *, long_work: bool = False) -> Result:
    import asyncio

    from rumen.db.connection import connect
    from rumen.db.migrate import require_schema
    from rumen.settings import load_settings

    async def run() -> Result:
        async with connect(load_settings(), long_work=long_work) as conn:
            await require_schema(conn)
            return await action(conn)

    return asyncio.run(run())


async def given_ids(conn: "Connection", arguments: Sequence[str]) -> list[UUID]:
    """`-` stands for the ids on stdin."""
    from rumen.source.ids import resolve_id

    words = [
        word
        for argument in arguments
        for word in (sys.stdin.buffer.read().decode("utf-8-sig", "replace").split() if argument == "-" else [argument])
    ]
    return [await resolve_id(conn, word) for word in words]
