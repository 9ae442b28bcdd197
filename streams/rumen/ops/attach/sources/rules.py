"""What makes a table, a key or an expression unusable, each with its fix. No input or output."""

import re
from collections.abc import Sequence

from rumen.db.sql import quoted
from rumen.ops.attach.sources.files import as_toml, did_you_mean
from rumen.ops.attach.sources.queries import Compiled, Refusal, Relation, UniqueIndex

# What is wrong, and its fix.
Fault = tuple[str, str]

_NOT_TABLES = {"v": "a view", "m": "a materialized view", "f": "a foreign table"}
_NAME = ("a name", "Cast it with ::text, or take a JSON field with ->>.")
# For each field: the categories of pg_type or the types that it takes, what to call those, and how to get one.
_TYPES = {
    "text": ({"S"}, "text", "Take a JSON field with ->> and not ->, or cast it with ::text."),
    "project": ({"S", "N", "E", "uuid"}, *_NAME),
    "space": ({"S", "N", "E", "uuid"}, *_NAME),
    "type": ({"S", "E"}, *_NAME),
    "created_at": (
        {"timestamp with time zone", "timestamp without time zone", "date"},
        "a timestamp",
        "Cast text with (...)::timestamptz, or pass Unix seconds to to_timestamp(...).",
    ),
    "live": ({"B"}, "true or false", "Make it a condition, such as deleted_at IS NULL."),
}
_QUOTED_OR_COMMENT = re.compile(r"'[^']*'|\"[^\"]*\"|--.*")
_CLOCK = re.compile(
    r"\b(now|statement_timestamp|transaction_timestamp)\s*\(|\b(current_(date|time|timestamp)|localtime(stamp)?)\b",
    re.IGNORECASE,
)
_ONE_EXPRESSION = "Write one SQL expression, as it would stand between SELECT and FROM. A subquery needs brackets."


def of_table(table: Relation) -> Fault | None:
    if kind := _NOT_TABLES.get(table.kind):
        fix = "Name the table that holds the rows, and move any conditions into live."
        return f"{table.name} is {kind}, whose changes Postgres does not publish", fix
    if table.has_children:
        return f"other tables inherit from {table.name}, so its key is not unique", "Name one that none inherits from."
    if not table.is_logged:
        return (
            f"{table.name} is unlogged, so its changes are not in the WAL",
            f"ALTER TABLE {table.sql_name} SET LOGGED;",
        )
    if table.name.count(".") > 1:
        return f"{table.sql_name} has a dot in its name", "Rename it."
    return None


def of_key(key: Sequence[str], table: Relation, indexes: Sequence[UniqueIndex]) -> Fault | None:
    """Postgres refuses to update a published table unless the key that is published is its replica identity."""
    if unknown := [column for column in key if column not in table.columns]:
        return f"{table.name} has no column {unknown[0]}", _columns(unknown[0], table)
    if generated := [column for column in key if column in table.generated]:
        return f"{generated[0]} is a generated column, which Postgres does not publish", "Use another key."
    marked = [each for each in indexes if {"d": each.is_primary, "i": each.is_identity}.get(table.identity)]
    identity = next((each for each in marked if each.is_immediate), None)
    if identity and set(identity.columns) == set(key):
        return None
    detail, fix = _why_no_identity(key, table, indexes)
    if identity:
        fix = f"Write key = {as_toml(identity.columns)}, which is the table's replica identity."
    return f"({', '.join(key)}) is no usable key of {table.name}: {detail}", fix


def of_key_types(unusable: Sequence[str], table: Relation) -> Fault | None:
    if not unusable:
        return None
    fix = "A key's columns must be UUIDs, integers or text. Make another key the table's replica identity."
    return f"{unusable[0]} is of type {table.columns[unusable[0]]}", fix


def _why_no_identity(key: Sequence[str], table: Relation, indexes: Sequence[UniqueIndex]) -> Fault:
    alter, columns = f"ALTER TABLE {table.sql_name}", ", ".join(map(quoted, key))
    matching = [each for each in indexes if set(each.columns) == set(key)]
    usable = next((each for each in matching if each.is_immediate and not each.is_partial), None)
    nullable = [column for column in key if column in table.nullable]
    steps = [f"{alter} ALTER {quoted(column)} SET NOT NULL;" for column in nullable]
    if usable:
        steps.append(f"{alter} REPLICA IDENTITY {'DEFAULT' if usable.is_primary else f'USING INDEX {usable.name}'};")
    elif any(each.is_primary for each in indexes):
        name = quoted(f"{table.name.partition('.')[2]}_identity")
        steps.append(f"CREATE UNIQUE INDEX {name} ON {table.sql_name} ({columns});")
        steps.append(f"{alter} REPLICA IDENTITY USING INDEX {name};")
    else:
        steps = [
            f"{alter} ADD PRIMARY KEY ({columns});",
            *[f"{alter} REPLICA IDENTITY DEFAULT;"] * (table.identity != "d"),
        ]

    if nullable:
        detail = f"{nullable[0]} may be NULL"
    elif usable:
        detail = "it is not the table's replica identity, so once published the table would refuse updates"
    elif matching:
        detail = f"its unique index is {'partial' if matching[0].is_partial else 'deferrable'}"
    elif any(set(key) < set(each.columns) for each in indexes):
        detail = "it is only part of one"
    else:
        detail = "no primary key or unique index has exactly those columns"
    return detail, " ".join(steps)


def of_expression(field: str, expression: str, found: Compiled | Refusal, table: Relation) -> Fault | None:
    if isinstance(found, Refusal):
        return _of_refusal(field, found, table)
    accepted, wanted, fix = _TYPES[field]
    if not accepted & {found.type, found.category}:
        return f"{field} gives {found.type}, where {wanted} is needed", fix
    reads_clock = field != "live" and _CLOCK.search(_QUOTED_OR_COMMENT.sub("", expression))
    if found.is_volatile or reads_clock:
        cause = "reads the clock" if reads_clock else "calls a volatile function"
        fix = "Use the row's columns, and functions that are declared STABLE or IMMUTABLE. Only live may use now()."
        if field == "created_at":
            fix += " If the table has no date, leave created_at out."
        return f"{field} {cause}, so a row would seem to change each time that it is read", fix
    return None


def _of_refusal(field: str, refusal: Refusal, table: Relation) -> Fault:
    if refusal.code == "42703":
        column = refusal.message.partition('"')[2].partition('"')[0]
        return f"{field}: {refusal.message}", f"{_columns(column, table)} A constant needs 'single quotes'."
    if refusal.code in ("42803", "42P20", "0A000"):
        kind = {"42803": "an aggregate", "42P20": "a window function"}.get(refusal.code, "a set-returning function")
        fix = "To join the parts of one row, use a subquery: (SELECT string_agg(part, ' ') FROM unnest(parts) part)"
        return f"{field} uses {kind}, where each row needs one value of its own", fix
    if refusal.code in ("42601", "08P01"):
        return f"{field} is not a single SQL expression ({refusal.message})", _ONE_EXPRESSION
    if refusal.code == "42501":
        return f"{field}: {refusal.message}", "Grant this role the right to read it."
    return f"{field}: {refusal.message}", f"Correct it until this runs: SELECT ... FROM {table.sql_name}"


def _columns(missing: str, table: Relation) -> str:
    by_folded = {name.lower(): name for name in table.columns if name != name.lower()}
    if cased := by_folded.get(missing.lower()):
        return f'Spell it {cased}, and in an expression quote it: "{cased}".'
    return f"{did_you_mean(missing, list(table.columns))}The columns are {', '.join(table.columns)}."
