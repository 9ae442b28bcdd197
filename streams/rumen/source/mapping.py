"""How a row of any table becomes a memory."""

from dataclasses import dataclass

# The fields that are SQL expressions over the row, and the type that each is cast to.
EXPRESSIONS = {
    "text": "text",
    "project": "text",
    "space": "text",
    "created_at": "timestamptz",
    "type": "text",
    "live": "boolean",
}


@dataclass(frozen=True)
class Mapping:
    """An expression names columns without their table, and may hold any character, `%` and `@` included.

    It may end in a `--` comment, so put a line break after it. It may give NULL for some rows.
    """

    name: str
    """A preset's, or a file's without its folder."""
    table: str
    """`schema.table`, unquoted, as `db.sql.quoted` takes it. Neither part has a dot."""
    key: list[str]
    """The columns of the table's replica identity, unquoted."""
    text: str
    project: str = "'global'"
    """A row for which it is NULL or empty is in `global`."""
    space: str = "'default'"
    """A row for which it is NULL, empty or too long has no known owner. It is skipped, and never put in `default`."""
    created_at: str = "NULL"
    """A row for which it is NULL is dated by when Rumen first saw it."""
    type: str = "'fact'"
    live: str = "true"
    """A row counts while this is true. It may depend on `now()`."""
