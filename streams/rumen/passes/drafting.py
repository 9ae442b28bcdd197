"""Has the model judge doctrine candidates, several to a call, and records its verdicts."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from uuid import NAMESPACE_OID, UUID, uuid5

from pydantic import TypeAdapter

from rumen.passes import doctrine_prompt
from rumen.passes.calls import Call, reply_key
from rumen.passes.context import Context
from rumen.passes.doctrine_prompt import Reply, Verdict
from rumen.store import doctrine, documents, links, replies
from rumen.store.database import Connection
from rumen.store.doctrine import LEAST_MEMBERS, SPLIT, Member, Row
from rumen.store.documents import Document
from rumen.store.pool import lock_derived
from rumen.text.sentences import title_of

_LASTING = timedelta(days=21)
_VERDICT = TypeAdapter(Verdict)


def qualifies(members: Sequence[Member] | Sequence[Document]) -> bool:
    """It recurred across projects, or over weeks."""
    if len(members) < LEAST_MEMBERS:
        return False
    if len({each.project for each in members}) > 1:
        return True
    # Titled reports on one codebase are its backlog: they recur for months, and hold no principle.
    tickets = sum(each.source_type == "bug_fix" and bool(title_of(each.text)) for each in members)
    dates = [each.created_at for each in members]
    return 2 * tickets <= len(members) and max(dates) - min(dates) >= _LASTING


async def add_candidate(conn: Connection, members: Sequence[UUID], *, is_part: bool = False) -> None:
    """The same members give the same row, so a decision outlasts their being withdrawn and coming back."""
    row_id = uuid5(NAMESPACE_OID, f"doctrine {sorted(each.hex for each in members)}")
    await doctrine.create(conn, row_id, is_part=is_part)
    await doctrine.set_members(conn, row_id, members)


async def draft(ctx: Context, call: Call) -> None:
    async with ctx.store.transaction() as conn:
        await lock_derived(conn)
        rows = {row.id: row for row in await doctrine.lock(conn, ids=call.keys) if row.undecided}
        shown = {key: doctrine_prompt.shown_of(await documents.read(conn, row.members)) for key, row in rows.items()}
        shown = {key: sources for key, sources in shown.items() if len(sources) >= LEAST_MEMBERS}
        await call.finish(conn, set(call.keys) - shown.keys(), for_good=True)
        asked = {key: sources for key, sources in shown.items() if await documents.current(conn, sources) == sources}
        await call.defer(conn, shown.keys() - asked.keys())
        cache_keys = {key: reply_key(ctx, doctrine_prompt.VERSION, sources) for key, sources in asked.items()}
        cached = await replies.read(conn, cache_keys.values())
    verdicts = {key: _VERDICT.validate_python(cached[name]) for key, name in cache_keys.items() if name in cached}
    if unjudged := {key: sources for key, sources in asked.items() if key not in verdicts}:
        verdicts |= await _ask(ctx, call, unjudged)

    async with ctx.store.transaction() as conn:
        await lock_derived(conn)
        for row in await doctrine.lock(conn, ids=verdicts):
            sources = asked[row.id]
            ids = [each.id for each in sources]
            if await documents.current(conn, sources) != sources or not set(ids) <= set(row.members):
                await call.defer(conn, [row.id])
                continue
            # A person may have decided while the model was writing.
            if row.undecided:
                await replies.keep(conn, cache_keys[row.id], ids, _VERDICT.dump_python(verdicts[row.id], mode="json"))
                await _record(ctx, conn, row, verdicts[row.id], sources, outgrown=row.members != rows[row.id].members)
            await call.finish(conn, [row.id], for_good=True)


async def _ask(ctx: Context, call: Call, clusters: Mapping[UUID, Sequence[Document]]) -> dict[UUID, Verdict]:
    answers = {each.key: each for each in await call.ask(doctrine_prompt.prompt_for([*clusters.values()]), Reply)}
    async with ctx.store.transaction(durable=False) as conn:
        await doctrine.count_call(conn, next(iter(clusters)))
    return {
        key: verdict
        for position, (key, sources) in enumerate(clusters.items())
        if (reply := answers.get(str(position))) and (verdict := doctrine_prompt.checked(reply, sources))
    }


async def _record(
    ctx: Context, conn: Connection, row: Row, verdict: Verdict, shown: Sequence[Document], *, outgrown: bool
) -> None:
    if verdict.text:
        await doctrine.write_text(conn, row.id, verdict.text, [each.id for each in shown], outgrown=outgrown)
        await doctrine.set_status(conn, row.id, "drafted", by_model=True)
    elif not verdict.parts or row.is_part:
        reason = "incoherent-cluster-unresolved" if verdict.parts else "recipe-level"
        await doctrine.set_status(conn, row.id, "rejected", reason, by_model=True)
    else:
        await doctrine.set_status(conn, row.id, "rejected", SPLIT, by_model=True)
        for part in verdict.parts:
            if qualifies([each for each in shown if each.id in part]):
                await add_candidate(conn, part, is_part=True)
                # The scan that follows asks for its draft, under its own cap.
                ctx.announce_links(conn, await links.mark(conn, part[:1]))
