"""Sends one webhook its messages, one at a time. No transaction is open while the receiver answers."""

import asyncio
import random
import ssl
import time
from collections.abc import Sequence
from functools import cache
from http import HTTPStatus
from uuid import UUID

import httpx2

from rumen.engine.plugin import Context
from rumen.features.delivery import deliveries, messages, rules
from rumen.features.delivery.deliveries import Delivery, SendFailure
from rumen.logs import logger
from rumen.text.ids import short_id

log = logger("delivery")

_ANSWER_SECONDS = 15
_JITTER = (0.75, 1.25)
# Loading the certificates takes tens of milliseconds.
_tls = cache(ssl.create_default_context)


async def send_due(ctx: Context, webhook_ids: Sequence[UUID]) -> None:
    [webhook] = webhook_ids
    # Durable, so that a summary keeps the id that it is sent under.
    async with ctx.store.transaction() as conn:
        await deliveries.release(conn, webhook)
    while await _send_next(ctx, webhook):
        pass
    async with ctx.store.transaction() as conn:
        await deliveries.schedule(conn, webhook)


async def _send_next(ctx: Context, webhook: UUID) -> bool:
    async with ctx.store.transaction() as conn:
        if not (delivery := await deliveries.next_due(conn, webhook)):
            return False
        if not (body := await messages.body_of(ctx, conn, delivery)):
            await deliveries.drop(conn, [delivery.id])
            return True
    failure = await _post(delivery, body)
    async with ctx.store.transaction() as conn:
        if failure:
            await deliveries.failed(conn, delivery, failure, random.uniform(*_JITTER))
            log.warning("not delivered", webhook=short_id(webhook), problem=failure.problem)
        else:
            await deliveries.succeeded(conn, delivery)
    return not failure


async def _post(delivery: Delivery, body: bytes) -> SendFailure | None:
    """A failure quotes neither the error nor the answer, since both may hold the address."""
    headers = rules.signed_headers(delivery.secret, str(delivery.event.id), int(time.time()), body)
    try:
        async with (
            asyncio.timeout(_ANSWER_SECONDS),
            # A proxy could read whatever is not encrypted.
            httpx2.AsyncClient(
                verify=_tls(), trust_env=delivery.url.lower().startswith("https:"), timeout=None, follow_redirects=False
            ) as http,
            # The answer's body is never read, however large it is.
            http.stream("POST", delivery.url, content=body, headers=headers) as answer,
        ):
            status, retry_after = answer.status_code, answer.headers.get("retry-after", "")
    except TimeoutError:
        return SendFailure(f"did not answer in {_ANSWER_SECONDS} s")
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        return SendFailure(f"could not be reached ({type(error).__name__})")
    if answer.is_success:
        return None
    hint = ", and redirects are not followed" if answer.is_redirect else ""
    return SendFailure(f"answered {status}{hint}", retry_after, gone=status == HTTPStatus.GONE)
