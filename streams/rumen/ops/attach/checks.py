"""The doctor's rules: from facts about a store to findings, each with its fix. No input or output."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from rumen.db.publication import Slot
from rumen.embedder_names import is_hosted
from rumen.engine.plugin import Ability
from rumen.ops.attach.catalog import CronJob, Memories, Route, ServerFacts, Table
from rumen.settings import EmbedderName, Write

Status = Literal["ok", "note", "warning", "problem"]

# Column lists in a publication; iterative index scans.
_LEAST_POSTGRES = 15
_LEAST_PGVECTOR = [0, 8]

# Every Mnestra store has these.
_MEMORY_COLUMNS = (
    *("id", "content", "embedding", "source_type", "category", "project", "metadata"),
    *("is_active", "archived", "superseded_by", "created_at"),
)


@dataclass(frozen=True)
class Diagnosis:
    check: str
    status: Status
    """Only a problem keeps Rumen from attaching."""
    detail: str
    fix: str | None = None


# The original's jobs that Rumen replaces, and the write that it needs to do so.
_REPLACED: dict[str, Write | None] = {
    "rumen-tick": None,
    "doctrine-scan": None,
    "inbox-promote": "promote",
    "reinforce": "reinforce",
    "graph-inference": "links",
}
_KEPT = ("graph-consolidation", "extract-sweep", "objective-guard", "purge-recall-log", "purge-memory-inbox")


def _on_server(setting: str, value: str, *, restart: bool) -> str:
    then = "then restart Postgres" if restart else "SELECT pg_reload_conf();"
    return f"As a superuser: ALTER SYSTEM SET {setting} = '{value}'; {then}"


def _judged(check: str, is_right: bool, right: str, wrong: str, fix: str) -> Diagnosis:
    return Diagnosis(check, "ok", right) if is_right else Diagnosis(check, "problem", wrong, fix)


def about_route(variable: str, route: Route) -> Diagnosis:
    if route.error is None:
        return Diagnosis(variable, "ok", f"reaches {route.host}{' through a pooler' if route.is_pooler else ''}")
    if route.is_ipv6_only and not re.search("password|pg_hba|does not exist", route.error):
        return Diagnosis(
            variable,
            "problem",
            f"{route.host} has only an IPv6 address, and this machine does not reach it ({route.error})",
            "Use a network with IPv6, or give the server an IPv4 address (on Supabase, the IPv4 add-on). "
            "A pooler can serve DATABASE_URL, but not RUMEN_REPLICATION_URL.",
        )
    fix = f"Check the host, port, database, user and password in {variable}, and that the server is running."
    return Diagnosis(variable, "problem", f"cannot connect to {route.host}: {route.error}", fix)


def about_replication(main: Route, direct: Route, server: ServerFacts) -> Diagnosis:
    """`direct` is the route that Debezium takes, which may be `main` itself."""
    fix = "Set RUMEN_REPLICATION_URL to a direct TCP connection to the same database, with its password."
    if direct.is_pooler:
        fix += " On Supabase that is db.PROJECT.supabase.co:5432."
        return Diagnosis("replication", "problem", "a pooler answers where Debezium needs a direct connection", fix)
    if direct.identity != main.identity:
        return Diagnosis("replication", "problem", "RUMEN_REPLICATION_URL leads to another database", fix)
    if direct.needs_libpq:
        return Diagnosis("replication", "problem", "Debezium can use neither a Unix socket nor a password file", fix)
    if direct.replication_error:
        if "max_wal_senders" in direct.replication_error:
            fix = _on_server("max_wal_senders", "20", restart=True)
        elif "pg_hba" in direct.replication_error:
            fix = f"Allow {direct.role} to connect from this machine in pg_hba.conf."
        else:
            fix = f"As a superuser: ALTER ROLE {direct.role} REPLICATION; (on RDS, grant it rds_replication)"
        return Diagnosis("replication", "problem", f"{direct.role} cannot replicate: {direct.replication_error}", fix)
    if not server.may_replicate:
        detail = f"{server.role} may not drop a slot, so workers cannot replace a lost one"
        return Diagnosis("replication", "warning", detail, f"As a superuser: ALTER ROLE {server.role} REPLICATION;")
    return Diagnosis("replication", "ok", f"{direct.role} can open a direct replication connection")


def about_server(server: ServerFacts, slot: Slot | None) -> Iterator[Diagnosis]:
    yield _judged(
        "server",
        server.version >= _LEAST_POSTGRES and not server.is_standby,
        f"PostgreSQL {server.version}",
        f"PostgreSQL {server.version}{', a read-only standby' if server.is_standby else ''}",
        f"Point DATABASE_URL at a primary that runs PostgreSQL {_LEAST_POSTGRES} or newer.",
    )
    yield _judged(
        "wal_level",
        server.wal_level == "logical",
        "logical",
        f"wal_level is {server.wal_level}, which carries no row changes",
        _on_server("wal_level", "logical", restart=True) + ". On RDS, set rds.logical_replication to 1.",
    )
    yield _judged(
        "wal limit",
        server.slot_limit != "-1",
        f"a slot may hold {server.slot_limit} of WAL",
        "max_slot_wal_keep_size is unlimited, so a slot that nothing reads would fill the disk",
        _on_server("max_slot_wal_keep_size", "1GB", restart=False) + " On Supabase: supabase --experimental "
        "--project-ref PROJECT postgres-config update --config max_slot_wal_keep_size=1GB --no-restart",
    )
    if slot and not slot.streaming:
        detail = "is lost" if slot.lost else f"has no reader and is {slot.bytes_behind / 2**20:,.0f} MB behind"
        yield Diagnosis("slot", "warning", f"Rumen's slot {detail}", "Run `rumen up` to resume, or `rumen detach`.")
    else:
        yield _judged(
            "slot",
            bool(slot) or server.free_slots > 0,
            "Rumen's slot is streaming" if slot else "Rumen holds none, and one is free",
            "every replication slot is taken",
            "Drop an unused one with pg_drop_replication_slot, or raise max_replication_slots and restart Postgres.",
        )
    yield _about_pgvector(server)


def _about_pgvector(server: ServerFacts) -> Diagnosis:
    if server.vector_version is None:
        fix = "As a superuser: CREATE EXTENSION vector;"
        if not server.vector_is_available:
            fix = f"Install pgvector 0.8 or newer on the server (postgresql-{server.version}-pgvector in apt). {fix}"
        return Diagnosis("pgvector", "problem", "not installed in this database, and Rumen's own index needs it", fix)
    found = f"{'.'.join(map(str, server.vector_version))} in schema {server.vector_schema}"
    if server.vector_version < _LEAST_PGVECTOR:
        fix = "Install pgvector 0.8 or newer (on Supabase, upgrade the project), then: ALTER EXTENSION vector UPDATE;"
        return Diagnosis("pgvector", "problem", f"{found} is too old", fix)
    fix = f"GRANT USAGE ON SCHEMA {server.vector_schema} TO {server.role};"
    return _judged("pgvector", server.may_use_vector, found, f"{found}, which {server.role} may not use", fix)


def about_tables(server: ServerFacts, tables: Mapping[str, Table]) -> Iterator[Diagnosis]:
    foreign = {name: table.owner for name, table in tables.items() if not table.is_owned}
    if server.schema_owner:
        foreign["the schema rumen"] = server.schema_owner
    grants = [
        *(f"GRANT {owner} TO {server.role};" for owner in sorted(set(foreign.values()))),
        *([] if server.may_create else [f"GRANT CREATE ON DATABASE {server.database} TO {server.role};"]),
        *([] if server.may_create_in_public else [f"GRANT CREATE ON SCHEMA public TO {server.role};"]),
    ]
    lack = f"does not own {', '.join(foreign)}" if foreign else "may not create Rumen's tables and publication"
    yield _judged(
        "rights",
        not grants,
        f"{server.role} owns the tables, and may add its own",
        f"{server.role} {lack}",
        f"Connect as the tables' owner, or as a superuser: {' '.join(grants)}",
    )
    hidden = [table for table in tables.values() if table.hides_rows]
    yield _judged(
        "row security",
        not hidden,
        f"hides no row from {server.role}",
        f"row-level security hides rows of {', '.join(each.name for each in hidden)} from {server.role}, with no error",
        f"As a superuser: ALTER ROLE {server.role} BYPASSRLS;"
        + "".join(f" or ALTER TABLE {each.name} NO FORCE ROW LEVEL SECURITY;" for each in hidden if each.is_forced),
    )
    if server.schema_taken:
        fix = "Rename it: ALTER SCHEMA rumen RENAME TO rumen_old;"
        yield Diagnosis("schema", "problem", "a schema named rumen holds tables that are not Rumen's", fix)


def about_identities(unsafe: Sequence[str]) -> Diagnosis:
    """`unsafe` are those of Mnestra's captured tables whose replica identity is not `id` alone."""
    return _judged(
        "replica identity",
        not unsafe,
        "each captured table has its primary key as its identity",
        f"once published, {', '.join(unsafe)} would refuse every UPDATE and DELETE",
        " ".join(f"ALTER TABLE {name} REPLICA IDENTITY DEFAULT;" for name in unsafe) + " The primary key must be id.",
    )


def about_store(tables: Mapping[str, Table]) -> Diagnosis | None:
    columns = tables["memory_items"].columns if "memory_items" in tables else []
    if not (lacking := [name for name in _MEMORY_COLUMNS if name not in columns]):
        return None
    detail = f"memory_items lacks {', '.join(lacking)}" if columns else "this database has no public.memory_items"
    fix = "Check DATABASE_URL. For any other table of memories, write a mapping file and pass --source FILE.toml."
    return Diagnosis("store", "problem", detail, fix)


def lacks(ability: Ability, tables: Mapping[str, Table]) -> list[str]:
    present = {*tables, *(f"{name}.{column}" for name, table in tables.items() for column in table.columns)}
    return [need for need in ability.needs if need not in present]


def about_passes(abilities: Sequence[Ability], tables: Mapping[str, Table]) -> Iterator[Diagnosis]:
    for ability in abilities:
        if lacking := lacks(ability, tables):
            fix = f"Apply Mnestra's migrations up to {ability.needs[lacking[-1]]}."
            yield Diagnosis(f"pass {ability.name}", "note", f"off: the store lacks {' and '.join(lacking)}", fix)
        else:
            yield Diagnosis(
                f"pass {ability.name}", "ok", f"on; if allowed, it can {ability.write}" if ability.write else "on"
            )


def about_mapped_passes() -> Diagnosis:
    detail = "Rumen only reads this table, so sessions, the inbox, recall boosts and --writes stay off"
    return Diagnosis("passes", "note", detail)


def about_mapped_embedder(embedder: EmbedderName, *, has_key: bool) -> Diagnosis:
    if embedder == "openai" and not has_key:
        return Diagnosis("embedder", "warning", "openai, with no key", "Set OPENAI_API_KEY, or RUMEN_EMBEDDER=local.")
    if is_hosted(embedder):
        detail = (
            f"{embedder}: each memory's text is sent to be embedded, since the table does not say what made its vectors"
        )
        return Diagnosis("embedder", "note", detail, "To embed on this machine for nothing, set RUMEN_EMBEDDER=local.")
    return Diagnosis("embedder", "ok", f"{embedder}; the table's own vectors are not used")


def about_embedder(embedder: EmbedderName, memories: Memories, *, has_key: bool) -> Diagnosis:
    stored = f"{memories.reusable:,} of {memories.count:,} unread memories have a usable OpenAI vector"
    if not has_key:
        return Diagnosis(
            "embedder",
            "warning" if embedder == "openai" else "note",
            f"{embedder}: {stored}. With no OpenAI key none is reused, and work that adds a memory waits",
            "Set OPENAI_API_KEY to reuse the stored vectors and to let Rumen add memories that clients can find.",
        )
    if embedder != "openai":
        return Diagnosis(
            "embedder", "note", f"{embedder}: {stored}, unused", "Set RUMEN_EMBEDDER=openai to reuse them."
        )
    return Diagnosis("embedder", "ok", f"openai: {stored} to reuse; any others are embedded")


def about_cron(jobs: Sequence[CronJob] | None, writes: Sequence[str]) -> Iterator[Diagnosis]:
    if jobs is None:
        yield Diagnosis(
            "cron",
            "note",
            "no pg_cron job is visible to this role",
            f"If you run the earlier Rumen's scheduled jobs, stop {', '.join(_REPLACED)} as this one takes over. "
            f"Keep {', '.join(_KEPT)}.",
        )
        return
    found = [finding for job in jobs if (finding := _about_job(job, writes))]
    yield from found or [Diagnosis("cron", "ok", "no scheduled job of the earlier Rumen is active")]


def _about_job(job: CronJob, writes: Sequence[str]) -> Diagnosis | None:
    # People rename jobs, so the function that a job calls counts too. Its command may hold a key: never show it.
    words = f"{job.name} {job.command}".lower().replace("_", "-")
    label = job.name or f"job {job.id}"
    if any(name in words for name in _KEPT):
        return Diagnosis("cron", "ok", f"keep {label}: Rumen does not replace it")
    for name, write in _REPLACED.items():
        if name in words:
            stop = f"SELECT cron.unschedule({job.id});"
            if write is None or write in writes:
                return Diagnosis("cron", "warning", f"stop {label}: Rumen does the same work", stop)
            return Diagnosis("cron", "note", f"keep {label} until RUMEN_WRITES has {write}", f"Then: {stop}")
    return None
