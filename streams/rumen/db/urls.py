"""Database URLs as installers and hosts write them, made fit for libpq."""

import re
from urllib.parse import unquote

import psycopg

from rumen.errors import BadInputError

# libpq ends the login at the first `@` before any slash, so a password may hold a question mark.
_URL = re.compile(r"(?P<address>postgres(?:ql)?://(?:[^@/]*@)?[^?]*)\?(?P<query>.*)", re.DOTALL)
# These tune Prisma's own pool, or label a Supabase pooler. None changes which database is reached, or how safely.
_FOR_OTHER_CLIENTS = {"pgbouncer", "connection_limit", "pool_timeout", "socket_timeout", "statement_cache_size", "supa"}


def libpq_url(url: str, variable: str) -> str:
    """The URL less the parameters that are meant for other clients. `variable` names it in a refusal."""
    url = url.strip()
    if parts := _URL.fullmatch(url):
        kept = [pair for pair in parts["query"].split("&") if pair and not _is_for_other_clients(pair)]
        url = f"{parts['address']}?{'&'.join(kept)}".removesuffix("?")
    try:
        psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # libpq's own message can quote the password.
        if parts and (unknown := _unknown_parameter(url.removeprefix(parts["address"]))):
            raise BadInputError(
                f"{variable} has the parameter `{unknown}`, which Postgres's client does not know. Remove it."
            ) from None
        raise BadInputError(f"{variable} must look like postgresql://user:password@host:5432/name.") from None
    return url


def connection_parts(url: str, variable: str = "A database URL") -> dict[str, str]:
    return {name: str(value) for name, value in psycopg.conninfo.conninfo_to_dict(libpq_url(url, variable)).items()}


def _is_for_other_clients(pair: str) -> bool:
    # Prisma's examples name the schema that Rumen reads anyway.
    return pair.partition("=")[0] in _FOR_OTHER_CLIENTS or pair == "schema=public"


def _unknown_parameter(query: str) -> str | None:
    # What comes before an `@`, or after a password, may be the rest of a password that was not percent-encoded.
    if "@" in query:
        return None
    known = {option.keyword.decode() for option in psycopg.pq.Conninfo.get_defaults()} | {"ssl", "requiressl"}
    names = (unquote(pair.partition("=")[0]) for pair in query.partition("password=")[0].lstrip("?").split("&"))
    return next((name for name in names if name not in known and re.fullmatch(r"[\w.-]{1,40}", name)), None)
