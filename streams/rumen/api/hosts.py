"""Host names, as URLs and headers give them."""

from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit


def host_of(url: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(url).hostname
    return None


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"
