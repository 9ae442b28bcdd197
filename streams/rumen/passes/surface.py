"""Keeps each pattern's insight in step with its members. Everything here runs under `lock_derived`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from rumen.logs import logger
from rumen.passes import insight_prompt, worth
from rumen.passes.calls import reply_key
from rumen.passes.context import Context
from rumen.passes.extractive import Quoted, extractive_text
from rumen.store import documents, insights, patterns, replies, sessions, tasks
from rumen.store.database import Connection
from rumen.store.documents import Document
from rumen.store.insights import Draft
from rumen.store.patterns import Pattern
from rumen.store.tasks import Lane

log = logger("surface")

PAID_PASS = "synthesize"
_MOST_SHOWN = 4


@dataclass(frozen=True)
class Subject:
    """A pattern with the members that its text is written from, oldest first."""

    pattern: Pattern
    shown: Sequence[Document]
    reply_key: str


def choose_shown(pattern: Pattern) -> list[UUID]:
    """The first and the latest member, then one from each other project, then the closest."""
    chosen = {0, len(pattern.members) - 1}
    while len(chosen) < min(_MOST_SHOWN, len(pattern.members)):
        covered = {pattern.projects[position] for position in chosen}
        merits = (
            (pattern.projects[position] not in covered, pattern.strengths[position], position)
            for position in range(len(pattern.members))
            if position not in chosen
        )
        chosen.add(max(merits)[-1])
    return [pattern.members[position] for position in sorted(chosen)]


async def subjects(ctx: Context, conn: Connection, pattern_ids: Collection[UUID]) -> list[Subject]:
    return await subjects_of(ctx, conn, await patterns.read(conn, pattern_ids))


async def subjects_of(ctx: Context, conn: Connection, found: Sequence[Pattern]) -> list[Subject]:
    """A dry run calls this without the lock, so a source may have gone."""
    choices = [choose_shown(pattern) if outgrown(pattern) else pattern.shown for pattern in found]
    sources = {each.id: each for each in await documents.read(conn, {key for keys in choices for key in keys})}
    shown = [[sources[key] for key in keys if key in sources] for keys in choices]
    return [
        Subject(pattern, chosen, reply_key(ctx, insight_prompt.VERSION, chosen))
        for pattern, chosen in zip(found, shown, strict=True)
    ]


async def unchanged(conn: Connection, found: Sequence[Subject]) -> list[Subject]:
    """Leaves out those with a source that the store has changed since. They are about to be withdrawn."""
    shown = [source for subject in found for source in subject.shown]
    current = set(await documents.current(conn, shown))
    return [subject for subject in found if current.issuperset(subject.shown)]


def outgrown(pattern: Pattern) -> bool:
    """A model's text stands until the pattern has doubled, so that one more instance costs no call."""
    return pattern.method != "model" or len(pattern.members) >= 2 * pattern.written_for


async def surface(ctx: Context, conn: Connection, pattern_ids: Collection[UUID], *, live: bool) -> bool:
    """Brings the insights up to date as far as that is free. True if the rest was queued for the gate."""
    found = await subjects(ctx, conn, pattern_ids)
    cached = await replies.read(conn, [subject.reply_key for subject in found])
    texts = {each.pattern.id: cached[each.reply_key]["text"] for each in found if each.reply_key in cached}
    unwritten = {
        subject.pattern.id: _confidence(subject.pattern)
        for subject in found
        if subject.pattern.id not in texts and outgrown(subject.pattern)
    }
    # A new insight waits for the gate's answer, so that readers do not see it change a moment later.
    ready = [each for each in found if not ctx.writer or each.pattern.method or each.pattern.id in texts]
    if ready:
        await write(ctx, conn, await unchanged(conn, ready), texts)
    if unwritten:
        parked = ctx.why_no_writer
        await tasks.enqueue(conn, Lane(PAID_PASS, live and not parked), unwritten, parked=parked)
    return bool(unwritten and ctx.writer)


async def write(ctx: Context, conn: Connection, found: Sequence[Subject], texts: Mapping[UUID, str]) -> None:
    """Writes each insight with the model's text if given or already there, and otherwise by quoting."""
    if not found:
        return
    for subject in found:
        pattern, shown = subject.pattern, [document.id for document in subject.shown]
        if pattern.id in texts and outgrown(pattern):
            await patterns.choose_sources(conn, pattern.id, shown, len(pattern.members))
    await insights.write(conn, [_draft(subject, texts.get(subject.pattern.id)) for subject in found])
    for each in ctx.passes:
        if each.on_surfaced:
            await each.on_surfaced(ctx, conn, [subject.pattern.id for subject in found])
    log.info("surfaced", insights=len(found), by_model=len(texts))


def _draft(subject: Subject, text: str | None) -> Draft:
    pattern = subject.pattern
    projects = list(dict.fromkeys(pattern.projects))
    by_model = text is not None or pattern.method == "model"
    if not by_model:
        text = extractive_text(
            [
                Quoted(each.id, each.project, each.created_at, each.text, each.kind == sessions.KIND)
                for each in subject.shown
            ],
            total=len(pattern.members),
            projects=projects,
            first=pattern.dates[0],
            last=pattern.dates[-1],
        )
    method: patterns.Method = "model" if by_model else "extractive"
    return Draft(pattern.id, text, method, _confidence(pattern), projects, pattern.memories)


def _confidence(pattern: Pattern) -> float:
    days = (pattern.dates[-1] - pattern.dates[0]).total_seconds() / 86_400
    return round(worth.confidence(pattern.strengths, len(set(pattern.projects)), days), 3)
