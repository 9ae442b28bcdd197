"""Works out from the settings what one home has to run."""

import sys
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

from rumen.errors import BadInputError
from rumen.kafka_url import parse_kafka_url
from rumen.local.access import HOST, accepts_connections, settle_access
from rumen.local.connect import Connect
from rumen.local.files import write_private
from rumen.local.kafka import Kafka
from rumen.local.layout import Layout
from rumen.local.plan import Child, fingerprint
from rumen.local.postgres import Postgres
from rumen.local.programs import Download
from rumen.resources import installed_code
from rumen.setting_sources import as_text
from rumen.settings import Service, Settings

API = "api"
MIGRATE = "migrate"
WORKER_PREFIX = "worker-"
SERVICES: tuple[Service, ...] = get_args(Service)

Server = Postgres | Kafka | Connect


def outside_urls(settings: Settings) -> dict[Service, str]:
    return {service: url for service in SERVICES if (url := settings.outside_url(service))}


def check_outside_urls(settings: Settings) -> None:
    outside = outside_urls(settings)
    if "RUMEN_KAFKA_URL" in outside:
        parse_kafka_url(outside["RUMEN_KAFKA_URL"])
    elif "RUMEN_CONNECT_URL" in outside:
        raise BadInputError(
            "RUMEN_CONNECT_URL names an outside Connect, which writes to its own Kafka. "
            "Set RUMEN_KAFKA_URL to that Kafka, or unset RUMEN_CONNECT_URL."
        )


def needed_downloads(settings: Settings) -> list[Download]:
    kinds = (kind for kind in get_args(Server) if not settings.outside_url(kind.service))
    return list(dict.fromkeys(download for kind in kinds for download in kind.downloads))


class Stack:
    """`env` is for Rumen's own children. `running` names the children that hold their ports now."""

    def __init__(self, settings: Settings, env: Mapping[str, str], running: Collection[str]) -> None:
        self._settings = settings
        self._env = env
        self._outside = outside_urls(settings)
        # What `rumen env` put in the shell is not a setting, and goes stale when a port changes.
        self._own = set(settings.local_endpoints().values())
        layout = Layout(settings.home)
        access = settle_access(layout, running=running)
        self._api = access[API]
        postgres = Postgres(layout, access[Postgres.name])
        kafka = Kafka(layout, access[Kafka.name])
        store_url = as_text(settings.replication_url) or self._outside.get("DATABASE_URL", postgres.url)
        connect = Connect(
            layout,
            access[Connect.name],
            kafka=parse_kafka_url(self._outside.get("RUMEN_KAFKA_URL", kafka.url)),
            namespace=settings.namespace,
            store_password=password_in(store_url) or env.get("PGPASSWORD", ""),
        )
        every: list[Server] = [postgres, kafka, connect]
        # An outside store may be another database on this home's own server.
        is_hosted = f"@{HOST}:{access[Postgres.name].port}/" in store_url.replace("@localhost:", f"@{HOST}:")
        self.servers = [each for each in every if each.service not in self._outside or (each is postgres and is_hosted)]
        self._store_check = postgres.ready_check if postgres in self.servers else []

    def endpoints(self) -> dict[str, str]:
        return {
            **{str(server.service): server.url for server in self.servers if server.service not in self._outside},
            "RUMEN_API_URL": f"http://{HOST}:{self._api.port}",
            "RUMEN_API_TOKEN": as_text(self._settings.api_token) or self._api.password,
        }

    def api_answers(self) -> bool:
        return accepts_connections(self._api.port)

    def outside_store(self) -> dict[str, str] | None:
        """The settings that it takes to release the slot, by field name."""
        store = {
            "namespace": self._settings.namespace,
            "database_url": self._outside.get("DATABASE_URL"),
            "replication_url": as_text(self._settings.replication_url),
            "connect_url": self._outside.get("RUMEN_CONNECT_URL"),
        }
        return {name: value for name, value in store.items() if value} if store["database_url"] else None

    def prepare(self, *, workers: int, migrate: bool) -> list[Child]:
        """Writes every file that the children need, and returns them."""
        with ThreadPoolExecutor() as threads:
            children = list(threads.map(lambda server: server.prepare(), self.servers))
        lines = (f"{name}={value}\n" for name, value in self.endpoints().items())
        write_private(self._settings.endpoints_file, "".join(lines))
        if migrate:
            children.append(self._command(MIGRATE, "migrate", f"--await-workers={workers}", runs_once=True))
            children.append(self._command(API, "serve"))
        children += [self._command(f"{WORKER_PREFIX}{number + 1}", "worker") for number in range(workers)]
        return children

    def _command(self, name: str, *arguments: str, runs_once: bool = False) -> Child:
        settings = self._settings
        services = {*SERVICES, "SUPABASE_DB_URL"}
        env = {key: value for key, value in self._env.items() if key not in services and value not in self._own}
        env |= {str(service): url for service, url in self._outside.items()}
        env |= {"RUMEN_HOME": str(settings.home), "RUMEN_NAMESPACE": settings.namespace}
        values = [as_text(value) for value in settings.model_dump().values()]
        chosen = ["" if value in self._own else value for value in values]
        return Child(
            name,
            [sys.executable, "-P", "-m", "rumen", *arguments],
            str(settings.home),
            env,
            fingerprint(chosen, self.endpoints(), installed_code()),
            precondition=self._store_check,
            runs_once=runs_once,
        )


def password_in(database_url: str) -> str:
    from rumen.db.urls import connection_parts  # The driver is slow to import, and `rumen env` does without it.

    return connection_parts(database_url, "The store's URL").get("password", "")
