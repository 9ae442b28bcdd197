"""Loads statements from the package's .sql files. This is the only place where SQL is put together.

In a file, `-- name: NAME` starts a statement and `-- fragment: NAME` starts a piece that statements can include.
`@NAME` includes a fragment of the same file, or of a `fragments.sql` in the same folder or a lower layer.
`@{NAME}` is a slot that `fill` completes, for what cannot be a parameter, such as the name of a table.
"""

import re
from functools import cache, lru_cache
from pathlib import Path

from psycopg.sql import Identifier

_PACKAGE = Path(__file__).parents[1]
_HEADING = re.compile(r"^-- (name|fragment): (\w+)\n", re.MULTILINE)
_FRAGMENT = re.compile(r"@(\w+)")
_SLOT = re.compile(r"@\{(\w+)\}")


@cache
def load_sql(path: str) -> dict[str, str]:
    """The statements of the package's `PATH.sql` by name, with their fragments included."""
    file = _PACKAGE / f"{path}.sql"
    fragments = _shared_fragments() | blocks(file, "fragment")

    def expand(text: str) -> str:
        return _FRAGMENT.sub(lambda found: expand(fragments[found[1]]), text)

    return {name: expand(text) for name, text in blocks(file, "name").items()}


@lru_cache(maxsize=256)
def fill(statement: str, /, **slots: str) -> str:
    """The values are SQL, so never pass a user's text. Pass a name from outside through `quoted`."""
    return _SLOT.sub(lambda found: slots[found[1]], statement)


def quoted(name: str) -> str:
    """An identifier, which may be qualified, as in `schema.table`."""
    return Identifier(*name.split(".")).as_string()


def blocks(file: Path, kind: str) -> dict[str, str]:
    """The texts under a file's headings of one kind, as they are written."""
    parts = _HEADING.split(file.read_text("utf-8"))[1:]
    return {name: text for found, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True) if found == kind}


@cache
def _shared_fragments() -> dict[str, str]:
    files = [*_PACKAGE.glob("*/fragments.sql"), *_PACKAGE.glob("features/*/fragments.sql")]
    return {name: text for file in files for name, text in blocks(file, "fragment").items()}
