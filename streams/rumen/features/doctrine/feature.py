"""Links, and doctrine: the principles that recur across linked memories. `stream/doctrine_window.py` starts scans."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.sql import load_sql
from rumen.engine import decisions
from rumen.engine.plugin import Ability, Context, Duty, Pass
from rumen.features.doctrine import linking, links, queries, redo
from rumen.features.doctrine.draft import PAID_WORK
from rumen.features.doctrine.prompt import VERSION
from rumen.features.doctrine.queries import RegistryRow
from rumen.features.doctrine.types import LEAST_MEMBERS
from rumen.search import documents
from rumen.text.terms import terms

# Outside readers warn when no scan has started for two days.
_SECONDS_BETWEEN_ROUNDS = 20 * 3_600


async def _go_round(ctx: Context) -> None:
    """This reads no cluster. It records a job, and asks for the drafts that earlier scans had no room for."""
    from rumen.features.doctrine.scan import scan

    await scan(ctx, ())


async def _resend_marks(ctx: Context, conn: Connection) -> None:
    ctx.announce_links(conn, await links.marked(conn))


async def _withdraw(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    await linking.unlink(ctx, conn, ids)
    for row in await queries.lock(conn, members=ids):
        gone = await drop_lost_members(conn, row)
        ctx.announce_links(conn, await links.mark(conn, set(row.members) - gone))


async def drop_lost_members(conn: Connection, row: RegistryRow) -> set[UUID]:
    """A replay withdraws memories whose text is unchanged, and those stay members."""
    if gone := await queries.lost_members(conn, row.id):
        await _lose(conn, row, gone)
    return gone


async def _lose(conn: Connection, row: RegistryRow, gone: set[UUID]) -> None:
    kept = [member for member in row.members if member not in gone]
    quoted = row.sources is None or not gone.isdisjoint(row.sources)
    # One that was ratified waits for its review as long as there is anything to show.
    awaits_review = row.returned and (kept or (row.has_text and not quoted))
    if row.own and row.undecided and len(kept) < LEAST_MEMBERS and not awaits_review:
        await queries.remove(conn, row.id)
        return
    if quoted:
        # Outside readers name a proposal's branch after its title.
        frozen = row.status in ("proposed", "ratified") and await _says_nothing_more(conn, row.title or "", kept)
        await queries.erase_text(conn, row.id, keep_title=frozen)
        await decisions.cancel(conn, row.id)
    await queries.set_members(conn, row.id, kept)


async def _says_nothing_more(conn: Connection, title: str, members: Collection[UUID]) -> bool:
    """Whether these memories hold every word of the title."""
    return set(terms(title)) <= {term for each in await documents.read(conn, members) for term in terms(each.text)}


_PURGE_LINKS = load_sql("features/doctrine/links")["purge"]
PASS = Pass(
    version=VERSION,
    paid=[PAID_WORK],
    deferred=linking.DEFERRED,
    duties=[linking.MIRROR, Duty("doctrine round", _SECONDS_BETWEEN_ROUNDS, _go_round)],
    on_related=linking.link,
    on_expired=links.forget_removed,
    on_sweep=_resend_marks,
    on_withdrawn=_withdraw,
    abilities=[
        Ability("links", {"memory_relationships": "001"}, "add links to memory_relationships", purge=_PURGE_LINKS),
        Ability("doctrine"),
    ],
    for_webhooks={"doctrine": load_sql("features/doctrine/queries")["for_webhooks"]},
    shared_tables=["doctrine_registry", "doctrine_jobs"],
    purge=load_sql("features/doctrine/queries")["purge"],
    retention={"doctrine_jobs": load_sql("features/doctrine/queries")["old_jobs"]},
    redos=[linking.REDO, redo.REDO],
)
