"""What a person does with doctrine: list, show, ratify, reject."""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from rumen.db.connection import Connection
from rumen.db.pool import lock_derived
from rumen.engine import decisions
from rumen.engine.decisions import Decision
from rumen.engine.paid import tasks
from rumen.engine.pending_memories import typed_text, write_memories
from rumen.engine.plugin import Context
from rumen.errors import BadInputError, ConflictError
from rumen.features.doctrine import queries
from rumen.features.doctrine.feature import drop_lost_members
from rumen.features.doctrine.prompt import PAID_PASS, shown_of
from rumen.features.doctrine.queries import Doctrine, RegistryRow, Status, Surface, Text
from rumen.insights import borrowing_queries
from rumen.insights.borrowings import keep_only_used, take_back
from rumen.insights.routine import own_words
from rumen.insights.rules.extractive import Quoted, principle
from rumen.insights.rules.quotes import uncited
from rumen.search import documents
from rumen.source.ids import visible_ids
from rumen.text.ids import short_id
from rumen.text.sentences import shorten

TO_REVIEW: tuple[Status, ...] = ("proposed", "drafted", "candidate")
_QUOTE_CHARACTERS = 400


async def listed(
    conn: Connection,
    statuses: Collection[Status] | None = TO_REVIEW,
    limit: int | None = None,
    project: str | None = None,
) -> list[Doctrine]:
    """Best first; None for every status. A candidate's text is a quotation of its most typical member."""
    found = await queries.read(conn, statuses=statuses, limit=limit, project=project)
    return [await _readable(conn, each) for each in found]


async def show(conn: Connection, doctrine_id: UUID) -> Doctrine:
    for found in await queries.read(conn, only=doctrine_id):
        return await _readable(conn, found)
    raise _unknown(doctrine_id)


async def ratify(
    ctx: Context,
    doctrine_id: UUID,
    text: str | None = None,
    *,
    version: str | None = None,
    surface: Surface = "command",
) -> Doctrine:
    """Makes it a memory, in the words that were shown or in the person's own. Safe to repeat.

    It is refused if the wording is no longer that of `version`, by default the one last shown on this surface.
    """
    text = None if text is None else typed_text(text, "text")
    async with ctx.store.deriving().transaction() as conn:
        row = await _locked(conn, doctrine_id)
        if row.status in ("rejected", "superseded"):
            raise BadInputError(f"Doctrine {short_id(row.id)} is {row.status}. Save your own with `rumen remember`.")
        present = await show(conn, row.id)
        last_shown = await queries.take_shown(conn, surface, row.id)
        is_repeat = present.status == "ratified" and text is not None and text == present.text
        if (version or last_shown or present.version) != present.version and not is_repeat:
            raise ConflictError(
                f"Doctrine {short_id(row.id)} has changed since it was shown, and was not ratified. Look at it again."
            )
        # No worker may have seen yet that a source has gone.
        await borrowing_queries.note_doctrine(conn)
        await take_back(conn, row.id)
        await drop_lost_members(conn, await _locked(conn, row.id))
        row = await _locked(conn, row.id)
        if row.status != "ratified" or not row.has_text:
            if not text and (await show(conn, row.id)).version != present.version:
                raise ConflictError(f"Doctrine {short_id(row.id)} has lost a source. Review it once a worker has run.")
            await _ratify(conn, row, text)
        elif text and text != (await show(conn, row.id)).text:
            raise BadInputError(f"Doctrine {short_id(row.id)} is ratified. To reword it, `rumen forget` its memory.")
    await write_memories(ctx, [doctrine_id])
    async with ctx.store.transaction() as conn:
        return await show(conn, doctrine_id)


async def _ratify(conn: Connection, row: RegistryRow, text: str | None) -> None:
    await queries.set_status(conn, row.id, "ratified")
    if text:
        # A reworded text may keep parts of the draft that it replaces.
        await borrowing_queries.note_doctrine(conn)
        await queries.write_text(conn, row.id, Text(None if row.undecided else row.title, text), [])
    elif not row.has_text:
        quoted = await _quotation(conn, row.members) if row.status == "candidate" else None
        if quoted is None:
            raise BadInputError(f"Doctrine {short_id(row.id)} has no text left. Give your own with --text.")
        await queries.write_text(conn, row.id, Text(None, quoted[1]), [quoted[0]])
    await borrowing_queries.note_doctrine(conn)
    await tasks.cancel(conn, PAID_PASS, [row.id])
    ratified = await show(conn, row.id)
    content = text or "\n\n".join(filter(None, (ratified.title, ratified.text)))
    await keep_only_used(conn, row.id, content)
    metadata = {"rumen_doctrine_registry_id": str(row.id)}
    await decisions.add(conn, Decision(row.id, content, "global", "doctrine", metadata, row.space))


async def reject(ctx: Context, doctrine_id: UUID, reason: str | None = None) -> Doctrine:
    """The row is kept, so that its cluster is not raised again. Safe to repeat."""
    reason = typed_text(reason, "reason") if reason else "rejected on review"
    async with ctx.store.transaction() as conn:
        row = await _locked(conn, doctrine_id)
        if row.status == "ratified":
            raise BadInputError(f"Doctrine {short_id(row.id)} is ratified. To undo that, `rumen forget` its memory.")
        if row.status != "rejected":
            await queries.set_status(conn, row.id, "rejected", reason)
            await tasks.cancel(conn, PAID_PASS, [row.id])
        return await show(conn, row.id)


async def _locked(conn: Connection, doctrine_id: UUID) -> RegistryRow:
    await lock_derived(conn, None)
    for row in await queries.lock(conn, ids=await visible_ids(conn, [doctrine_id])):
        return row
    raise _unknown(doctrine_id)


def _unknown(doctrine_id: UUID) -> BadInputError:
    return BadInputError(
        f"No doctrine has the id {short_id(doctrine_id)}. Check it against `rumen doctrine list --all`."
    )


async def _readable(conn: Connection, found: Doctrine) -> Doctrine:
    if found.status == "candidate" and not found.text and (quoted := await _quotation(conn, found.source_memory_ids)):
        found = replace(found, text=quoted[1])
    wording = repr((found.title, found.text)).encode()
    return replace(found, version=hashlib.blake2b(wording, digest_size=6).hexdigest())


async def _quotation(conn: Connection, members: Collection[UUID]) -> tuple[UUID, str] | None:
    """The best remedy among the members, cited, and its source."""
    shown = await documents.current(conn, shown_of(await documents.read(conn, members)))
    own = await own_words(conn, shown)
    if found := principle([Quoted.of(each, own[each.id]) for each in shown]):
        source, remedy = found
        return source.id, f"{shorten(uncited(remedy), _QUOTE_CHARACTERS)}{source.citation}"
    return None


async def shown(
    conn: Connection, surface: Surface, found: list[Doctrine], *, in_briefing: bool = False
) -> list[Doctrine]:
    """Records that a person has been given these, and returns them.

    A briefing may be sent by a timer and never read, so it does not replace a wording that was shown before.
    """
    await queries.note_shown(conn, surface, found, in_briefing=in_briefing)
    return found
