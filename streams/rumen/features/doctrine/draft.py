"""Has the model judge doctrine candidates, several to a call, and records its verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import NAMESPACE_OID, UUID, uuid5

from pydantic import TypeAdapter

from rumen.db.connection import Connection
from rumen.engine.paid.calls import reply_key
from rumen.engine.plugin import Call, Context, Input, PaidWork
from rumen.features.doctrine import links, prompt, queries
from rumen.features.doctrine.prompt import DoctrineReply, DoctrineVerdict
from rumen.features.doctrine.queries import SPLIT, RegistryRow
from rumen.features.doctrine.types import LEAST_MEMBERS, Member
from rumen.search import documents
from rumen.search.types import Document
from rumen.spaces import id_in
from rumen.text.sentences import title_of

PER_CALL = 4
_LASTING = timedelta(days=21)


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


async def add_candidate(conn: Connection, space: str, members: Sequence[UUID], *, is_part: bool = False) -> None:
    """The same members give the same row, so a decision outlasts their being withdrawn and coming back."""
    row_id = id_in(space, uuid5(NAMESPACE_OID, f"doctrine {sorted(each.hex for each in members)}"))
    await queries.create(conn, row_id, space, is_part=is_part)
    await queries.set_members(conn, row_id, members)


@dataclass(frozen=True)
class _Cluster:
    row: RegistryRow
    shown: Sequence[Document]


async def _load(call: Call, conn: Connection) -> dict[UUID, Input[_Cluster]]:
    return {
        row.id: Input(_Cluster(row, shown), shown, reply_key(call.ctx, prompt.VERSION, shown))
        for row in await queries.lock(conn, ids=call.keys)
        if row.undecided and len(shown := prompt.shown_of(await documents.read(conn, row.members))) >= LEAST_MEMBERS
    }


async def _commit(
    call: Call, conn: Connection, asked: Mapping[UUID, _Cluster], verdicts: Mapping[UUID, DoctrineVerdict]
) -> list[UUID]:
    rows = await queries.lock(conn, ids=verdicts)
    rows = [row for row in rows if {each.id for each in asked[row.id].shown} <= set(row.members)]
    for row in rows:
        # A person may have decided while the model was writing.
        if row.undecided:
            outgrown = row.members != asked[row.id].row.members
            await _record(call.ctx, conn, row, verdicts[row.id], asked[row.id].shown, outgrown=outgrown)
    return [row.id for row in rows]


async def _ask(call: Call, asked: Mapping[UUID, _Cluster]) -> dict[UUID, DoctrineVerdict]:
    replies = await call.ask(prompt.prompt_for([each.shown for each in asked.values()]), DoctrineReply)
    async with call.ctx.store.transaction(durable=False) as conn:
        await queries.count_call(conn, next(iter(asked)))
    answers = {list(asked)[int(each.key)]: each for each in replies}
    return {key: verdict for key, each in answers.items() if (verdict := prompt.checked(each, asked[key].shown))}


async def _record(
    ctx: Context,
    conn: Connection,
    row: RegistryRow,
    verdict: DoctrineVerdict,
    shown: Sequence[Document],
    *,
    outgrown: bool,
) -> None:
    if verdict.text:
        await queries.write_text(conn, row.id, verdict.text, [each.id for each in shown], outgrown=outgrown)
        await queries.set_status(conn, row.id, "drafted", by_model=True)
        for hook in filter(None, (each.on_drafted for each in ctx.passes)):
            await hook(ctx, conn, [row.id])
    elif not verdict.parts or row.is_part:
        reason = "incoherent-cluster-unresolved" if verdict.parts else "recipe-level"
        await queries.set_status(conn, row.id, "rejected", reason, by_model=True)
    else:
        await queries.set_status(conn, row.id, "rejected", SPLIT, by_model=True)
        for part in verdict.parts:
            if qualifies([each for each in shown if each.id in part]):
                await add_candidate(conn, row.space, part, is_part=True)
                # The scan that follows asks for its draft, under its own cap.
                ctx.announce_links(conn, await links.mark(conn, part[:1]))


PAID_WORK = PaidWork(prompt.PAID_PASS, PER_CALL, _load, _ask, _commit, cached_as=TypeAdapter(DoctrineVerdict))
