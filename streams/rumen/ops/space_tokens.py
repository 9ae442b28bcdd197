"""API tokens that reach one space. Only their hashes are stored."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID, uuid4

from rumen.db.connection import Connection, fetch_as
from rumen.db.sql import load_sql
from rumen.errors import BadInputError
from rumen.text.ids import is_named, short_id

_SQL = load_sql("ops/space_tokens")

PREFIX = "rumen_space_"


@dataclass(frozen=True)
class Grant:
    id: UUID
    space: str
    read_only: bool
    created_at: datetime


def _hash(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


async def create(conn: Connection, space: str, *, read_only: bool) -> tuple[str, Grant]:
    """The token shows the start of its id, so that its holder can say which one to revoke."""
    key = uuid4()
    token = f"{PREFIX}{short_id(key)}_{secrets.token_hex(32)}"
    values = {"id": key, "hash": _hash(token.encode()), "space": space, "read_only": read_only}
    return token, (await fetch_as(conn, Grant, _SQL["create"], values))[0]


async def find(conn: Connection, token: bytes) -> Grant | None:
    return next(iter(await fetch_as(conn, Grant, _SQL["find"], {"hash": _hash(token)})), None)


async def listed(conn: Connection, space: str | None = None) -> list[Grant]:
    return await fetch_as(conn, Grant, _SQL["listed"], {"space": space})


async def revoke(conn: Connection, named: str) -> Grant:
    """Takes the id, its first 8 digits, or the token itself. No message repeats it."""
    if (named := named.strip()).startswith(PREFIX):
        found = [grant] if (grant := await find(conn, named.encode(errors="replace"))) else []
    else:
        found = [each for each in await listed(conn) if is_named(each.id, named)]
    if not found:
        raise BadInputError("No token has that id. It may be revoked already; see `rumen token list`.")
    if len(found) > 1:
        raise BadInputError("Several tokens' ids start like that. Give the whole id, from `rumen token list --json`.")
    await conn.execute(_SQL["revoke"], {"id": found[0].id})
    return found[0]
