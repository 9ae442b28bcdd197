"""Keeps each pattern's insight in step with its members. Everything here runs under `lock_derived`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any
from uuid import UUID

from rumen.db.connection import Connection
from rumen.engine.paid import calls, replies, tasks
from rumen.engine.paid.calls import reply_key
from rumen.engine.paid.tasks import Lane
from rumen.engine.plugin import Context, Input
from rumen.insights import patterns, prompt, queries, routine
from rumen.insights.prompt import Written
from rumen.insights.queries import Draft
from rumen.insights.rules import appraisal
from rumen.insights.rules.extractive import Quoted, Span, change_text, lesson_text
from rumen.insights.types import Kind, Method, Pattern
from rumen.logs import logger
from rumen.models.prompts import Prompt
from rumen.search import documents
from rumen.search.types import Document
from rumen.spaces import batches_apart
from rumen.text import disagreement

log = logger("surface")

PAID_PASS = "synthesize"
PER_CALL = 8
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
        Subject(pattern, chosen, reply_key(ctx, prompt.VERSION, chosen))
        for pattern, chosen in zip(found, shown, strict=True)
    ]


async def unchanged(conn: Connection, found: Sequence[Subject]) -> list[Subject]:
    intact = await calls.unchanged(conn, {each.pattern.id: Input(each, each.shown) for each in found})
    return [each.subject for each in intact.values()]


def outgrown(pattern: Pattern) -> bool:
    """A model's text is kept until the pattern has doubled, so that one more instance costs no call."""
    return pattern.method != "model" or len(pattern.members) >= 2 * pattern.written_for


def as_cached(written: Written) -> dict[str, Any]:
    return {"text": written.text} | ({"change": True} if written.change else {})


async def cached_texts(conn: Connection, found: Sequence[Subject]) -> dict[UUID, Written]:
    cached = await replies.read(conn, [subject.reply_key for subject in found])
    return {each.pattern.id: Written(**cached[each.reply_key]) for each in found if each.reply_key in cached}


def needs_model(pattern: Pattern, texts: Collection[UUID]) -> bool:
    return pattern.id not in texts and outgrown(pattern) and not pattern.dismissed


async def prompts_for(ctx: Context, unwritten: Sequence[Subject], *, live: bool = False) -> list[Prompt]:
    """One for each call. Call it without the lock, since it opens transactions of its own."""
    prompts = []
    shown = [each.shown for each in unwritten if each.shown]
    for groups in batches_apart(shown, lambda sources: sources[0].space, PER_CALL):
        async with ctx.store.transaction(live=live) as conn:
            own = await routine.own_words(conn, [source for group in groups for source in group])
        prompts.append(prompt.prompt_for(groups, own))
    return prompts


async def surface(
    ctx: Context, conn: Connection, pattern_ids: Collection[UUID], *, live: bool, must_write: bool = False
) -> bool:
    """Brings the insights up to date as far as that is free. True if the rest was queued for the gate.

    With `must_write` their present text has to go, and the caller has checked their sources.
    """
    found = await subjects(ctx, conn, pattern_ids)
    texts = await cached_texts(conn, found)
    unwritten = {
        each.pattern.id: _confidence(each.pattern, "lesson") for each in found if needs_model(each.pattern, texts)
    }
    # A new insight waits for the gate's answer, so that readers do not see it change a moment later.
    ready = [each for each in found if not ctx.writer or each.pattern.method or each.pattern.id not in unwritten]
    if ready:
        await write(ctx, conn, ready if must_write else await unchanged(conn, ready), texts)
    if unwritten:
        parked = ctx.why_no_writer
        await tasks.enqueue(conn, Lane(PAID_PASS, live and not parked), unwritten, parked=parked)
    return bool(unwritten and ctx.writer)


async def quote_again(ctx: Context, conn: Connection, pattern_ids: Collection[UUID]) -> None:
    """Rewrites the extractive ones among these, after more of their sources' template has become known."""
    quoting = [each for each in await patterns.read(conn, pattern_ids) if each.method == "extractive"]
    await write(ctx, conn, await unchanged(conn, await subjects_of(ctx, conn, quoting)), {})


async def write(ctx: Context, conn: Connection, found: Sequence[Subject], texts: Mapping[UUID, Written]) -> None:
    """Writes each insight with the model's text if given or already there, and otherwise by quoting."""
    if not found:
        return
    for subject in found:
        pattern, shown = subject.pattern, [document.id for document in subject.shown]
        if pattern.id in texts and (outgrown(pattern) or shown != pattern.shown):
            await patterns.choose_sources(conn, pattern.id, shown, len(pattern.members))
    await queries.write(conn, await drafts(conn, found, texts))
    for each in ctx.passes:
        if each.on_surfaced:
            await each.on_surfaced(ctx, conn, [subject.pattern.id for subject in found])
    log.info("surfaced", insights=len(found), by_model=len(texts))


async def drafts(conn: Connection, found: Sequence[Subject], texts: Mapping[UUID, Written]) -> list[Draft]:
    """What `write` would store."""
    to_quote = [each for each in found if each.pattern.id not in texts and each.pattern.method != "model"]
    own = await routine.own_words(conn, [source for each in to_quote for source in each.shown])
    return [_draft(subject, texts.get(subject.pattern.id), own) for subject in found]


def _draft(subject: Subject, written: Written | None, own: Mapping[UUID, str]) -> Draft:
    pattern = subject.pattern
    projects = list(dict.fromkeys(pattern.projects))
    titles = [each.text.partition("\n")[0] for each in subject.shown]
    method: Method = "model"
    if written or pattern.method == "model":
        text = written.text if written else None
        kind = appraisal.kind_of(pattern, titles, contradicts=written.change if written else pattern.kind == "change")
    else:
        quoted = {each: Quoted.of(each, own[each.id]) for each in subject.shown}
        change = _change(quoted)
        method, kind = "extractive", appraisal.kind_of(pattern, titles, contradicts=change is not None)
        span = Span(len(pattern.members), projects, pattern.dates[0], pattern.dates[-1], kind == "duplicate")
        text = change_text(list(quoted.values()), span, *change) if change else lesson_text(list(quoted.values()), span)
    return Draft(pattern.id, text, method, kind, _confidence(pattern, kind), projects, pattern.memories)


def _change(quoted: Mapping[Document, Quoted]) -> tuple[tuple[Quoted, str], tuple[Quoted, str]] | None:
    """The latest position that contradicts an earlier one, then that one, each with its sentence."""
    positions = [each for source, each in quoted.items() if source.source_type in disagreement.STANCE_TYPES]
    for later, earlier in combinations(reversed(positions), 2):
        if said := disagreement.disagreement(later.own, earlier.own):
            return (later, said[0]), (earlier, said[1])
    return None


def _confidence(pattern: Pattern, kind: Kind) -> float:
    return appraisal.confidence(pattern.strengths, len(set(pattern.projects)), kind)
