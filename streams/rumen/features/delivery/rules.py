"""Which addresses a webhook may have, how it is signed, and when it is tried again."""

import base64
import hmac
import secrets
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

from rumen.errors import BadInputError

GIVE_UP_AFTER = timedelta(days=3)
# Bulk events are held until none has come for a while, and more than a few become a summary.
QUIET = timedelta(seconds=10)
LONGEST_HOLD = timedelta(minutes=10)
MOST_SENT_SINGLY = 20
# This many stay under 100 kB, which is the limit of some common servers.
MOST_IN_A_SUMMARY = 500

_SECRET_PREFIX = "whsec_"
_MOST_URL_CHARACTERS = 2000
_LONGEST_PAUSE_SECONDS = 60
_LONGEST_WAIT_SECONDS = 3600


def checked_url(url: str) -> str:
    """No message repeats it, since it may hold a secret."""
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        is_plain = url.isprintable() and " " not in url and len(url) <= _MOST_URL_CHARACTERS
        if is_plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            parts.hostname.encode("idna")
            return url
    raise BadInputError(
        "That is not a webhook's address. Give an http or https URL with a host, such as https://example.com/hook, "
        f"with no spaces and at most {_MOST_URL_CHARACTERS:,} characters."
    )


def shown_url(url: str) -> str:
    """Any part may be the secret. Some services put it in a subdomain."""
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    labels = host.split(".")
    if len(labels) > 2 and labels[-1][:1].isalpha():
        host = ".".join(["*", *labels[-2:]])
    return f"{parts.scheme}://{host}/..."


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """As Standard Webhooks specifies."""
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    signature = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def wait_seconds(attempts: int) -> float:
    """Before a message is tried again, after this many earlier failures."""
    return float(min(2 * 2**attempts, _LONGEST_WAIT_SECONDS))


def pause_seconds(failures: int, retry_after: str) -> float:
    """Before anything more is sent to a receiver. It is short, since only one message may be at fault."""
    asked = 0.0
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdecimal():
            asked = float(retry_after)
        else:
            asked = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    return max(min(wait_seconds(failures) / 2, _LONGEST_PAUSE_SECONDS), min(asked, _LONGEST_WAIT_SECONDS))
