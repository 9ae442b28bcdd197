"""The Debezium connector, through Kafka Connect's REST interface."""

import json
import os
import re
import ssl
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import httpx2

from rumen.db.connection import replication_url, store_url
from rumen.db.publication import OWN_MEMORIES
from rumen.db.urls import connection_parts
from rumen.errors import NotRunningError, RumenError
from rumen.resources import shipped
from rumen.settings import Settings
from rumen.stream.kafka.topics import MEMORIES, Topics
from rumen.stream.retry import retry_for

_TIMEOUT_SECONDS = 30
_STOP_SECONDS = 15


def configuration(settings: Settings, keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    parts = connection_parts(replication_url(settings) or store_url(settings))
    host = parts.get("host", "localhost")
    fixed: dict[str, str] = json.loads((shipped("connectors") / "debezium.json").read_text("utf-8"))
    return (
        fixed
        | {f"database.{name}": value for name, value in _login_options(parts).items()}
        | dict.fromkeys(("name", "topic.prefix", "slot.name", "publication.name"), settings.namespace)
        | {
            "database.hostname": f"[{host}]" if ":" in host else host,
            "database.port": parts.get("port", "5432"),
            "database.dbname": parts.get("dbname", parts.get("user", "postgres")),
        }
        | included(keys)
        | (_mapped_options(Topics(settings.namespace), keys) if OWN_MEMORIES in keys else {})
    )


def _mapped_options(topics: Topics, keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    [table] = (name for name in keys if not name.startswith("rumen."))
    routes = {
        "mapped": (rf"{_pattern(topics.namespace)}\.(?!rumen\.).*", topics.source),
        "own": (_pattern(topics.changes(OWN_MEMORIES).name), topics.changes(MEMORIES)),
    }
    # A record's key would otherwise hold the primary key, which may be another column, or become one.
    options = {"message.key.columns": f"{_pattern(table)}:{','.join(map(_pattern, keys[table]))}"}
    for name, (pattern, topic) in routes.items():
        router = {
            "type": "org.apache.kafka.connect.transforms.RegexRouter",
            "regex": pattern,
            "replacement": topic.name,
        }
        options |= {f"transforms.{name}.{option}": value for option, value in router.items()}
    return options | {"transforms": ",".join(routes)}


def _pattern(name: str) -> str:
    """Debezium splits its lists at these characters, and trims their parts."""
    return "".join(rf"\x{ord(each):02x}" if each in ",:; \\" else re.escape(each) for each in name)


def _login_options(parts: Mapping[str, str]) -> dict[str, str]:
    """Those that libpq would use, as the Java driver spells them."""
    given = {
        name: parts.get(name) or os.environ.get(f"PG{name.upper()}") for name in ("user", "sslmode", "sslrootcert")
    }
    if given["sslrootcert"] == "system":
        # The Java driver would take this for a file's name, and by default verify nothing.
        given |= {
            "sslrootcert": None,
            "sslmode": "verify-full",
            "sslfactory": "org.postgresql.ssl.DefaultJavaSSLFactory",
        }
    return {name: value for name, value in given.items() if value}


def included(keys: Mapping[str, Sequence[str]]) -> dict[str, str]:
    columns = (f"{table}.{column}" for table, names in keys.items() for column in names)
    return {
        "table.include.list": ",".join(map(_pattern, keys)),
        "column.include.list": ",".join(map(_pattern, columns)),
    }


@dataclass(frozen=True)
class State:
    name: str
    """One of Connect's own, such as RUNNING or FAILED; or MISSING."""
    cause: str | None = None


class Connector:
    def __init__(self, settings: Settings) -> None:
        self._url = f"{settings.url('RUMEN_CONNECT_URL').rstrip('/')}/connectors/{settings.namespace}"
        # A proxy named in the environment must not be handed the local stack's password.
        self._outside = settings.outside_url("RUMEN_CONNECT_URL") is not None

    async def install(self, config: Mapping[str, str]) -> None:
        """Leaves a connector that is configured so already undisturbed."""
        if await self._request("GET", "/config") != config:
            await self._request("PUT", "/config", config)

    async def amend(self, changes: Mapping[str, str]) -> None:
        if config := await self._request("GET", "/config"):
            await self.install(config | changes)

    async def status(self) -> dict[str, Any] | None:
        """None if there is no such connector."""
        status: dict[str, Any] | None = await self._request("GET", "/status")
        return status

    async def state(self) -> State:
        """The worse of the connector's and its task's."""
        status = await self.status()
        if status is None:
            # A new connector has no status for a moment.
            return State("UNASSIGNED" if await self._request("GET", "/config") else "MISSING")
        parts = [status["connector"], *status["tasks"]]
        for part in parts:
            if part["state"] == "FAILED":
                lines = part.get("trace", "").splitlines() or ["no cause given"]
                causes = [line.removeprefix("Caused by: ") for line in lines if line.startswith("Caused by: ")]
                return State("FAILED", (causes or lines[:1])[-1][:400])
        idle = [part["state"] for part in parts if part["state"] != "RUNNING"]
        return State(idle[0] if idle else "RUNNING" if status["tasks"] else "UNASSIGNED")

    async def failure(self) -> str | None:
        """The cause, if the connector or its task has failed."""
        return (await self.state()).cause

    async def restart(self) -> None:
        await self._request("POST", "/restart?includeTasks=true")

    async def stop_and_forget_position(self) -> None:
        """Connect resets only a connector that has stopped, which takes a moment."""

        async def forget() -> None:
            status = await self.status()
            if status and (status["tasks"] or status["connector"]["state"] != "STOPPED"):
                raise NotRunningError("The connector does not stop. See Kafka Connect's log.")
            await self._request("DELETE", "/offsets")

        await retry_for(lambda: self._request("PUT", "/stop"), _STOP_SECONDS)
        await retry_for(forget, _STOP_SECONDS)

    async def resume(self) -> None:
        await self._request("PUT", "/resume")

    async def delete(self) -> None:
        await self._request("DELETE", "")

    async def _request(self, method: str, path: str, body: Mapping[str, str] | None = None) -> Any:
        try:
            # Loading the trust store takes longer than the request, and plain HTTP has no use for it.
            verify = self._url.startswith("https") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            async with httpx2.AsyncClient(timeout=_TIMEOUT_SECONDS, trust_env=self._outside, verify=verify) as client:
                response = await client.request(method, self._url + path, json=body)
        except httpx2.TransportError as error:
            raise NotRunningError(
                f"Kafka Connect does not answer ({type(error).__name__}). Run `rumen up`, or check RUMEN_CONNECT_URL."
            ) from None
        if response.is_success:
            return response.json() if response.content else None
        # While it starts, Connect answers 404 to everything, but not in JSON.
        is_missing = response.status_code == httpx2.codes.NOT_FOUND
        if is_missing and "html" in response.headers.get("content-type", ""):
            raise NotRunningError(
                "Kafka Connect is still starting, or is another server. Wait, or check RUMEN_CONNECT_URL."
            )
        if is_missing and "found" in response.text and method != "PUT":
            return None
        is_passing = is_missing or response.status_code == httpx2.codes.CONFLICT or response.is_server_error
        failure = NotRunningError if is_passing else RumenError
        raise failure(
            f"Kafka Connect answered {response.status_code} ({response.text[:600]}). "
            "Check RUMEN_CONNECT_URL and its login, or see Connect's log."
        )
