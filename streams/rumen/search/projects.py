"""Which projects a search covers: the one named, however it is capitalised, and `global`."""

from collections.abc import Sequence
from difflib import get_close_matches

from rumen.db.connection import Connection
from rumen.search import queries
from rumen.search.vaults import SHARED_PROJECT
from rumen.text.names import folded
from rumen.text.unknown import listed

_MOST_NEAR = 5


async def resolve(conn: Connection, project: str, spellings: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """The projects to search and, if this one is unknown, the names near it. `spellings` are those in the index."""
    near = None
    if not spellings and project.casefold() != SHARED_PROJECT:
        names = await queries.project_names(conn)
        # What Postgres takes for a letter's other case depends on its locale.
        spellings = [name for name in names if name.casefold() == project.casefold()]
        near = None if spellings else await queries.still_named(conn, _near(project, names))
    return list(dict.fromkeys([project, *spellings, SHARED_PROJECT])), near


def _near(project: str, names: Sequence[str]) -> list[str]:
    wanted, keys = folded(project), {name: folded(name) for name in names if name != SHARED_PROJECT}
    close = get_close_matches(wanted, set(keys.values()), _MOST_NEAR, 0.7)
    close += [key for key in keys.values() if min(len(key), len(wanted)) > 2 and (wanted in key or key in wanted)]
    return sorted((name for name in keys if keys[name] in close), key=lambda name: close.index(keys[name]))[:_MOST_NEAR]


def notice(project: str, near: Sequence[str]) -> str:
    advice = f"Did you mean {listed(near)}?" if near else "Leave the project out to search them all."
    return f"Nothing is indexed in the project {listed([project])}, so only `{SHARED_PROJECT}` was searched. {advice}"
