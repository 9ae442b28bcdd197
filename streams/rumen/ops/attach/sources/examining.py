"""Checks a mapping against its table, and reads the rows through it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rumen.db.connection import Connection
from rumen.errors import BadInputError
from rumen.ops.attach.checks import Diagnosis
from rumen.ops.attach.sources import choosing, files, presets, queries, rules
from rumen.ops.attach.sources.choosing import ChosenSource, SourceRequest, UnusableSourceError
from rumen.ops.attach.sources.queries import RowCounts, SampleRow
from rumen.source import installing
from rumen.source.mapping import Mapping
from rumen.text.redaction import redact, safe_name

_OWN_MAPPING = "`rumen doctor --print-mapping > mine.toml`, edit it, and pass --source mine.toml"
_OWNER = "(?:user|tenant|org|organi[sz]ation|customer|account|owner|workspace)(?:_?(?:id|name))?"
_SHOWN_CHARACTERS = 80


@dataclass(frozen=True)
class TableSurvey:
    totals: RowCounts
    sample: list[SampleRow]
    """Masked, and each text shortened to a line."""


async def find(
    conn: Connection, request: SourceRequest, *, is_installed: bool
) -> tuple[ChosenSource | None, list[Diagnosis]]:
    """The source, or None for Mnestra, and what there is to say of the choice. The installed one stands by default."""
    relations = await queries.relations(conn)
    kept = await installing.installed(conn) if is_installed else None
    if kept and (source := choosing.keep(kept, request, relations)):
        return source, []
    if is_installed and not kept and request == SourceRequest():
        return None, []
    source = choosing.choose(request, relations)
    if is_installed:
        try:
            await installing.refuse_another_source(conn, kept, source.file.mapping if source else None)
        except BadInputError as error:
            raise UnusableSourceError(*str(error).split(". ", 1)) from None
    if source is None and request == SourceRequest() and (others := presets.recognised(relations)):
        detail = f"Rumen reads Mnestra's tables, and not {choosing.described(others)}"
        return None, [Diagnosis("source", "note", detail, "To read one of those instead, name it with --table.")]
    return source, []


async def problems(conn: Connection, source: ChosenSource, role: str) -> list[Diagnosis]:
    """Those that show without reading a row."""
    table, mapping = source.table, source.file.mapping
    if fault := rules.of_table(table):
        return [_problem(source, "table", fault)]
    if not table.may_use_schema:
        fix = f"As its owner or a superuser: GRANT USAGE ON SCHEMA {table.sql_name.partition('.')[0]} TO {role};"
        return [Diagnosis("schema rights", "problem", f"{role} may not use the schema {table.schema}", fix)]
    faults = {
        "key": rules.of_key(mapping.key, table, await queries.unique_indexes(conn, table))
        or rules.of_key_types(await installing.unusable_key_columns(conn, mapping), table)
    }
    await queries.read_as_workers_do(conn)
    if table.may_read:
        for field, expression in files.given(mapping).items():
            faults[field] = rules.of_expression(
                field, expression, await queries.compiled(conn, table, expression), table
            )
    return [_problem(source, field, fault) for field, fault in faults.items() if fault]


async def survey(
    conn: Connection, source: ChosenSource, since: datetime | None, excluded: list[str]
) -> tuple[TableSurvey | None, list[Diagnosis]]:
    """There is no survey if an expression fails on every row."""
    table, mapping = source.table, source.file.mapping
    found, unreadable = [], set()
    for field, expression in files.given(mapping).items():
        if failure := await queries.failing_rows(conn, table, expression):
            cause, rows = failure
            fix = "Guard it with CASE WHEN ... END."
            if len(rows) == await queries.count(conn, table):
                return None, [_problem(source, field, (f"{field} fails on every row ({cause})", f"Correct it. {fix}"))]
            found.append(_skipping(source, field, len(rows), f"fails ({cause})", fix))
            unreadable.update(rows)
    totals, sample = await queries.survey(conn, mapping, table, unreadable, {"since": since, "excluded": excluded})
    found += [*await _about_owners(conn, source), *_about_skipped(source, totals)]
    return TableSurvey(totals, [_masked(row) for row in sample]), found


async def _about_owners(conn: Connection, source: ChosenSource) -> list[Diagnosis]:
    mapping, preset = source.file.mapping, source.preset
    if mapping.space == Mapping.space:
        owners = [name for name in source.table.columns if re.fullmatch(_OWNER, name, re.IGNORECASE)]
        detail = (
            "the mapping has no space, so all rows are in the one space `default`. "
            "Rumen relates any row to any other, and one person's insight may quote another's"
        )
        fix = f'If the rows are several people\'s, add a line such as: space = "{[*owners, "user_id"][0]}"'
        return [Diagnosis("spaces", "warning", detail, fix)]
    if preset and not preset.has_users:
        names = [*source.table.columns, *await queries.json_keys(conn, source.table, _OWNER)]
        if unread := sorted({name for name in names if re.fullmatch(_OWNER, name, re.IGNORECASE)} - {"user_id"}):
            detail = f"rows have {', '.join(unread)}, which may say whose they are, and the preset goes by user_id"
            return [Diagnosis("spaces", "problem", detail, f"Say in `space` who owns a row: run {_OWN_MAPPING}.")]
    return []


def _about_skipped(source: ChosenSource, totals: RowCounts) -> Iterator[Diagnosis]:
    if count := totals.without_space:
        yield _skipping(source, "space", count, "is NULL, blank or too long", "Give those rows a space of their own.")
    if count := totals.without_text:
        yield _skipping(source, "text", count, "is NULL or blank", "If they hold memories, make text read them.")


def _skipping(source: ChosenSource, field: str, rows: int, cause: str, fix: str) -> Diagnosis:
    detail = f"{source.file.place(field)}: {field} {cause} in {rows:,} of the rows, which are skipped"
    return Diagnosis("mapping", "warning", detail, fix)


def _problem(source: ChosenSource, field: str, fault: rules.Fault) -> Diagnosis:
    return Diagnosis("mapping", "problem", f"{source.file.place(field)}: {fault[0]}", fault[1])


def _masked(row: SampleRow) -> SampleRow:
    text = " ".join(redact(row.text).split())
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[: _SHOWN_CHARACTERS - 1]}…"
    key = {column: safe_name(value) for column, value in row.key.items()}
    return SampleRow(key, safe_name(row.space), safe_name(row.project), row.created_at, text)
