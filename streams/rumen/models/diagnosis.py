"""Turns a provider's error response into a failure that says what to do next.

An error's body can quote the prompt or the key, so it is read here and never repeated.
"""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from rumen.models.failures import (
    BadReplyError,
    DeclinedError,
    ModelError,
    ModelRefusedError,
    ModelTimeoutError,
    ModelUnavailableError,
)
from rumen.models.providers import Provider

# Neither provider keeps 402 for this: Anthropic reports low credit as a 400, and OpenAI as a 429.
# The word "billing" alone is no sign, since OpenAI's plain rate limits link to the billing page.
_OUT_OF_MONEY = re.compile(
    r"credit balance is too low|billing_error|billing_(required|unavailable|not_active|hard_limit)"
    r"|insufficient_quota|spend_limit_reached|reached your specified (workspace )?API usage limits",
    re.IGNORECASE,
)
_ACCOUNT_CLOSED = re.compile(r"organization_on_hold|organization has been disabled", re.IGNORECASE)
_UNKNOWN_MODEL = re.compile(r"model_not_found|invalid model|not a valid model", re.IGNORECASE)
# OpenRouter's moderation answers 403, as if the key lacked a right. Azure's and OpenAI's answer 400.
_FLAGGED = re.compile(r"flagged_input|(input|prompt) was flagged|\bcontent_(filter|policy_violation)\b", re.IGNORECASE)
# A proxy gave up waiting, and the model behind it may have finished and billed.
PROXY_TIMEOUT_STATUSES = {504, 524}
_TRANSIENT_STATUSES = {408, 409, 425, 429, 499}
_REJECTED_STATUSES = {400, 413, 422}
# One mistaken header must not stop work for longer than this.
_LONGEST_WAIT_SECONDS = 3600.0


def diagnose(provider: Provider, model: str, status: int, headers: Mapping[str, str], body: str) -> ModelError:
    answered = f"{provider.label} answered {status}"
    if status == 402 or _OUT_OF_MONEY.search(body):
        return ModelRefusedError(
            f"{answered}: the account is out of credit or at its spending limit. Add credit or raise it."
        )
    if status >= 500 or status in _TRANSIENT_STATUSES:
        cause = "too many requests" if status == 429 else "it is busy or failing"
        kind = ModelTimeoutError if status in PROXY_TIMEOUT_STATUSES else ModelUnavailableError
        return kind(f"{answered}: {cause}. Try again later.", retry_after(headers))
    if 300 <= status < 400:
        return ModelRefusedError(f"{answered}: it redirects. Set {provider.url_variable} to the final address.")
    if status == 401:
        return ModelRefusedError(f"{answered}: the key was not accepted. Check {provider.key_variable}.")
    if _FLAGGED.search(body):
        return DeclinedError(f"{answered}: its content filter refused this text. Edit it, or use another provider.")
    if status == 403 or _ACCOUNT_CLOSED.search(body):
        return ModelRefusedError(
            f"{answered}: this account may not use {model}. Check the rights of {provider.key_variable}."
        )
    if status in _REJECTED_STATUSES and not _UNKNOWN_MODEL.search(body):
        return BadReplyError(
            f"{answered}: it rejected this request. If others work, this one may be too long for {model}."
        )
    return ModelRefusedError(
        f"{answered}: it does not serve {model}. Check the model's name (RUMEN_SYNTH_MODEL for the writer, "
        f"RUMEN_EMBEDDER for the embedder) and {provider.url_variable}."
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    """`Retry-After` is a number of seconds or an HTTP date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            moment = parsedate_to_datetime(value)
        except (ValueError, OverflowError):
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return None if math.isnan(seconds) else min(max(seconds, 0.0), _LONGEST_WAIT_SECONDS)
