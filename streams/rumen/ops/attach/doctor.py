"""Examines a store without writing to it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from rumen.db import migrate, publication
from rumen.db.connection import Connection, connect, replication_url, store_url
from rumen.errors import BadInputError
from rumen.models.providers import can_embed
from rumen.ops.attach import catalog, queries
from rumen.ops.attach import checks as findings
from rumen.ops.attach.catalog import CronJob, Memories, ServerFacts, Table
from rumen.ops.attach.checks import Diagnosis
from rumen.ops.attach.queries import Installation
from rumen.ops.attach.sources import examining
from rumen.ops.attach.sources import queries as source_queries
from rumen.ops.attach.sources.choosing import ChosenSource, SourceRequest, UnusableSourceError
from rumen.ops.attach.sources.examining import TableSurvey
from rumen.registry import ABILITIES, FEEDS, SHARED_TABLES
from rumen.settings import EmbedderName, Settings
from rumen.source import installing
from rumen.source.mapping import Mapping


@dataclass(frozen=True)
class Mapped:
    mapping: Mapping
    survey: TableSurvey
    replaces: Mapping | None


@dataclass(frozen=True)
class Facts:
    server: ServerFacts
    tables: dict[str, Table]
    captured: list[str]
    installation: Installation | None
    embedder: EmbedderName
    memories: Memories
    replication_role: str
    cron_jobs: list[CronJob] | None = None
    mapped: Mapped | None = None
    """None for Mnestra's tables."""


@dataclass(frozen=True)
class Examination:
    findings: list[Diagnosis]
    facts: Facts | None = None
    """None if the examination could not go that far, which is then a problem."""

    @property
    def problems(self) -> list[Diagnosis]:
        return [finding for finding in self.findings if finding.status == "problem"]


async def examine(
    settings: Settings, since: datetime | None = None, request: SourceRequest | None = None
) -> Examination:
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
    async with connect(settings, long_work=True) as conn, queries.read_only(conn):
        server = await catalog.server(conn)
        installation = None if server.schema_owner else await queries.installation(conn)
        namespace = (installation and installation.namespace) or settings.namespace
        if not direct.error:
            found.append(findings.about_replication(main, direct, server))
        found += findings.about_server(server, await publication.slot(conn, namespace))
        since = since or (installation.since if installation else None)
        examiner = _Examiner(conn, settings, server, installation, since, direct.role or main.role, found)
        facts = await examiner.facts(request or SourceRequest())
        return Examination(examiner.found, facts)


async def mapping_file(settings: Settings, request: SourceRequest) -> str:
    """The text of the mapping that attach would use, right or wrong."""
    async with connect(settings) as conn:
        try:
            source, _ = await examining.find(conn, request, is_installed=await migrate.is_installed(conn))
        except UnusableSourceError as error:
            raise BadInputError(f"No mapping: {error.detail}. {error.fix}") from None
    if source is None:
        raise BadInputError("Rumen reads Mnestra's tables with no mapping. Name another table with --table.")
    return source.file.toml


@dataclass
class _Examiner:
    conn: Connection
    settings: Settings
    server: ServerFacts
    installation: Installation | None
    since: datetime | None
    replication_role: str
    found: list[Diagnosis]

    async def facts(self, request: SourceRequest) -> Facts | None:
        try:
            source, notes = await examining.find(self.conn, request, is_installed=self.installation is not None)
        except UnusableSourceError as error:
            self.found += findings.about_tables(self.server, {})
            self.found.append(Diagnosis("mapping" if request.file else "store", "problem", error.detail, error.fix))
            return None
        self.found += notes
        return await (self._of_mapped(source) if source else self._of_mnestra())

    async def _of_mnestra(self) -> Facts | None:
        feeds = {feed.name: feed.table for feed in FEEDS.values() if feed.schema == "public"}
        needed = [need.partition(".")[0] for ability in ABILITIES for need in ability.needs]
        tables = await catalog.tables(self.conn, list(dict.fromkeys([*feeds, *needed, *SHARED_TABLES])))
        captured = [table for name, table in feeds.items() if name in tables]
        self.found += findings.about_tables(self.server, tables)
        self.found.append(findings.about_identities(await publication.unsafe_to_publish(self.conn, captured)))
        if not_a_store := findings.about_store(tables):
            self.found.append(not_a_store)
            return None
        self.found += findings.about_passes(ABILITIES, tables)
        jobs = await catalog.cron_jobs(self.conn)
        is_attachable = not (self.installation and self.installation.owns_store)
        if is_attachable:
            self.found += findings.about_cron(jobs, self.settings.writes or ())
        if not self._may_read(tables):
            return None
        memories = await catalog.memories(self.conn, self.settings, self.since)
        if is_attachable:
            self.found.append(findings.about_embedder(self._embedder, memories, has_key=can_embed(self.settings)))
        return self._facts(tables, captured, memories, cron_jobs=jobs)

    async def _of_mapped(self, source: ChosenSource) -> Facts | None:
        mapping = source.file.mapping
        problems = await examining.problems(self.conn, source, self.server.role)
        tables = await catalog.tables(self.conn, SHARED_TABLES, source.table.oid)
        self.found += [*findings.about_tables(self.server, tables), *problems]
        if problems or not self._may_read(tables):
            return None
        survey, notes = await examining.survey(self.conn, source, self.since, list(self.settings.exclude_projects))
        if survey is None:
            self.found += notes
            return None
        totals = survey.totals
        seen = f"{mapping.table}, read as {mapping.name}. Memories: {totals.memories:,}. Spaces: {totals.spaces:,}"
        self.found += [
            Diagnosis("store", "ok", seen),
            *notes,
            findings.about_mapped_passes(),
            findings.about_mapped_embedder(self._embedder, has_key=can_embed(self.settings)),
        ]
        kept = await installing.installed(self.conn)
        unread = max(0, totals.memories - (await source_queries.indexed(self.conn) if kept == mapping else 0))
        characters = totals.characters * unread // max(1, totals.memories)
        mapped = Mapped(mapping, survey, replaces=kept if kept != mapping else None)
        return self._facts(tables, [mapping.table], Memories(unread, characters, 0, characters), mapped=mapped)

    def _may_read(self, tables: dict[str, Table]) -> bool:
        return not self.server.schema_owner and all(table.is_owned for table in tables.values())

    @property
    def _embedder(self) -> EmbedderName:
        chosen = self.settings.embedder or (self.installation and self.installation.embedder)
        return chosen or ("openai" if can_embed(self.settings) else "local")

    def _facts(self, tables: dict[str, Table], captured: list[str], memories: Memories, **rest: Any) -> Facts:
        return Facts(
            self.server, tables, captured, self.installation, self._embedder, memories, self.replication_role, **rest
        )
