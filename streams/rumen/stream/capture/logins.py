"""Tries the logins to outside services, so that a stale password is named before anything waits on it."""

import asyncio
import logging

from aiokafka.conn import create_conn
from aiokafka.errors import SaslAuthenticationFailed, UnsupportedSaslMechanismError

from rumen.db.connection import connect
from rumen.errors import LoginRefusedError
from rumen.settings import Settings
from rumen.stream.kafka.admin import client_options
from rumen.stream.retry import ANSWER_SECONDS


async def check_logins(settings: Settings) -> None:
    """Raises for a refusal only. A service that does not answer may still be starting."""
    attempts = []
    if settings.outside_url("DATABASE_URL"):
        attempts.append(_store(settings, "DATABASE_URL"))
    if url := settings.replication_url:
        attempts.append(_store(settings.model_copy(update={"database_url": url}), "RUMEN_REPLICATION_URL"))
    if settings.outside_url("RUMEN_KAFKA_URL"):
        attempts.append(_kafka(settings))
    limited = (asyncio.wait_for(attempt, ANSWER_SECONDS) for attempt in attempts)
    for ending in await asyncio.gather(*limited, return_exceptions=True):
        if isinstance(ending, LoginRefusedError):
            raise ending


async def _store(settings: Settings, variable: str) -> None:
    try:
        async with connect(settings):
            pass
    except LoginRefusedError as error:
        raise LoginRefusedError(error.cause, variable) from None


async def _kafka(settings: Settings) -> None:
    # aiokafka's clients report a refused login as a broker that is away. A bare connection tells them apart.
    logging.getLogger("aiokafka.conn").setLevel(logging.CRITICAL)
    options = client_options(settings)
    host, _, port = options.pop("bootstrap_servers")[0].rpartition(":")
    try:
        (await create_conn(host.strip("[]"), int(port), **options)).close()
    except (SaslAuthenticationFailed, UnsupportedSaslMechanismError) as error:
        raise LoginRefusedError(f"Kafka refused the login ({type(error).__name__})", "RUMEN_KAFKA_URL") from None
