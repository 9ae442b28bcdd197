"""Examines a store without writing to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from rumen.db import publication
from rumen.db.connection import Connection, connect, replication_url, store_url
from rumen.models.providers import can_embed
from rumen.ops.attach import catalog, queries
from rumen.ops.attach import checks as findings
from rumen.ops.attach.catalog import CronJob, Memories, Route, ServerFacts, Table
from rumen.ops.attach.checks import Diagnosis
from rumen.ops.attach.queries import Installation
from rumen.registry import ABILITIES, FEEDS, SHARED_TABLES
from rumen.settings import EmbedderName, Settings


@dataclass(frozen=True)
class Facts:
    server: ServerFacts
    tables: Mapping[str, Table]
    captured: list[str]
    installation: Installation | None
    embedder: EmbedderName
    memories: Memories
    replication_role: str
    cron_jobs: list[CronJob] | None


@dataclass(frozen=True)
class Examination:
    findings: list[Diagnosis]
    facts: Facts | None = None
    """None if the examination could not go that far, which is then a problem."""

    @property
    def problems(self) -> list[Diagnosis]:
        return [finding for finding in self.findings if finding.status == "problem"]


async def examine(settings: Settings, since: datetime | None = None) -> Examination:
    direct_url = replication_url(settings)
    main = direct = await catalog.route(store_url(settings), settings, for_replication=not direct_url)
    found = [findings.about_route("DATABASE_URL", main)]
    if direct_url:
        direct = await catalog.route(direct_url, settings, for_replication=True)
        found.append(findings.about_route("RUMEN_REPLICATION_URL", direct))
        if direct.error and settings.outside_url("RUMEN_CONNECT_URL"):
            # The address is for Connect, which may be on another network.
            found[-1] = replace(found[-1], status="warning")
    if main.error:
        return Examination(found)
    async with connect(settings) as conn, queries.read_only(conn):
        return await _look_inside(conn, settings, since, main, direct, found)


async def _look_inside(
    conn: Connection, settings: Settings, since: datetime | None, main: Route, direct: Route, found: list[Diagnosis]
) -> Examination:
    server = await catalog.server(conn)
    feeds = {feed.name: feed.table for feed in FEEDS.values() if feed.schema == "public"}
    needed = [need.partition(".")[0] for ability in ABILITIES for need in ability.needs]
    tables = await catalog.tables(conn, list(dict.fromkeys([*feeds, *needed, *SHARED_TABLES])))
    captured = [table for name, table in feeds.items() if name in tables]
    may_read = not server.schema_owner and all(table.is_owned for table in tables.values())
    installation = await queries.installation(conn) if may_read else None
    namespace = (installation and installation.namespace) or settings.namespace
    if not direct.error:
        found.append(findings.about_replication(main, direct, server))
    found += findings.about_server(server, await publication.slot(conn, namespace))
    found += findings.about_tables(server, tables, await publication.unsafe_to_publish(conn, captured))
    if not_a_store := findings.about_store(tables):
        return Examination([*found, not_a_store])
    found += findings.about_passes(ABILITIES, tables)
    jobs = await catalog.cron_jobs(conn)
    is_attachable = not (installation and installation.owns_store)
    if is_attachable:
        found += findings.about_cron(jobs, settings.writes or ())
    if not may_read:
        return Examination(found)

    has_key = can_embed(settings)
    embedder = settings.embedder or (installation and installation.embedder) or ("openai" if has_key else "local")
    memories = await catalog.memories(conn, settings, since or (installation.since if installation else None))
    if is_attachable:
        found.append(findings.about_embedder(embedder, memories, has_key=has_key))
    facts = Facts(server, tables, captured, installation, embedder, memories, direct.role or main.role, jobs)
    return Examination(found, facts)
