"""Doctrine: the principles that recur across memories. `pipeline/window.py` decides when to scan for them."""

from collections.abc import Collection, Sequence
from uuid import UUID

from rumen.passes.context import Context, Duty, Pass
from rumen.passes.doctrine_prompt import PAID_PASS, VERSION
from rumen.passes.drafting import paid_work
from rumen.store import decisions, doctrine, documents, links
from rumen.store.database import Connection
from rumen.store.doctrine import LEAST_MEMBERS, Row
from rumen.text.terms import terms

# Outside readers warn when no scan has started for two days.
_IDLE_HOURS = 20


async def _scan_if_idle(ctx: Context) -> None:
    """This reads no cluster. It records a job, and asks for the drafts that earlier scans had no room for."""
    from rumen.passes.scan import scan

    async with ctx.store.transaction() as conn:
        idle = not await doctrine.scanned_within(conn, _IDLE_HOURS)
    if idle:
        await scan(ctx, ())


async def _resend_marks(ctx: Context, conn: Connection) -> None:
    ctx.announce_links(conn, await links.marked(conn))


async def _withdraw(ctx: Context, conn: Connection, ids: Sequence[UUID]) -> None:
    for row in await doctrine.lock(conn, members=ids):
        gone = await drop_lost_members(conn, row)
        ctx.announce_links(conn, await links.mark(conn, set(row.members) - gone))


async def drop_lost_members(conn: Connection, row: Row) -> set[UUID]:
    """A replay withdraws memories whose words still stand, and those stay members."""
    if gone := await doctrine.lost_members(conn, row.id):
        await _lose(conn, row, gone)
    return gone


async def _lose(conn: Connection, row: Row, gone: set[UUID]) -> None:
    kept = [member for member in row.members if member not in gone]
    quoted = row.sources is None or not gone.isdisjoint(row.sources)
    # One that was ratified waits for its review as long as there is anything to show.
    awaits_review = row.returned and (kept or (row.has_text and not quoted))
    if row.own and row.undecided and len(kept) < LEAST_MEMBERS and not awaits_review:
        await doctrine.remove(conn, row.id)
        return
    if quoted:
        # Outside readers name a proposal's branch after its title.
        frozen = row.status in ("proposed", "ratified") and await _says_nothing_more(conn, row.title or "", kept)
        await doctrine.erase_text(conn, row.id, keep_title=frozen)
        await decisions.cancel(conn, row.id)
    await doctrine.set_members(conn, row.id, kept)


async def _says_nothing_more(conn: Connection, title: str, members: Collection[UUID]) -> bool:
    """Whether these memories hold every word of the title."""
    return set(terms(title)) <= {term for each in await documents.read(conn, members) for term in terms(each.text)}


PASS = Pass(
    version=VERSION,
    paid=[paid_work(PAID_PASS)],
    duties=[Duty("idle doctrine scan", 3_600, _scan_if_idle)],
    on_sweep=_resend_marks,
    on_withdrawn=_withdraw,
)
