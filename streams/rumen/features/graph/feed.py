"""An episode's way through the stages: its turns are indexed, and its passages wait for the model."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from itertools import pairwise
from uuid import UUID, uuid5

from more_itertools import chunked

from rumen.db import outcomes
from rumen.db.connection import Connection
from rumen.db.outcomes import Outcome, Row
from rumen.db.pool import lock_derived, lock_rows
from rumen.engine.embed import index
from rumen.engine.plugin import Context, Feed
from rumen.features.graph import episodes, reading
from rumen.features.graph.episodes import FEED, Pending, Stored, Turn
from rumen.features.graph.passages import Line, split
from rumen.insights.withdraw import withdraw
from rumen.logs import logger
from rumen.search import documents
from rumen.search.entries import entry_for
from rumen.search.types import Document, Entry
from rumen.text import reasons
from rumen.text.redaction import is_blank_after_redaction

log = logger("ingest")

# The most turns and characters for one step. What is left goes to the back of the bulk topic.
_LIVE_STEP = (32, 16_000)
_BULK_STEP = (256, 256_000)
_PART = 64
_CLOSED = {"forgotten": "forgotten", "excluded": reasons.EXCLUDED}


async def handle(ctx: Context, ids: Sequence[UUID], live: bool) -> None:
    async with ctx.store.transaction() as conn:
        pending = await episodes.unfinished(conn, ids)
    step = _one_step(pending, live=live)
    if fresh := [each.id for each in step if not each.ingested]:
        await _ingest(ctx, fresh, live=live)
    done = {each.id for each in step if each.state != "open"}
    if kept := [each.id for each in step if each.state == "open"]:
        done.update(await _embed(ctx, kept, live=live))
    await ctx.notifier.notify([Row(FEED, each.id) for each in pending if each.id not in done], live=False)


def _one_step(pending: Sequence[Pending], *, live: bool) -> list[Pending]:
    turns, characters = _LIVE_STEP if live else _BULK_STEP
    step: list[Pending] = []
    for each in pending:
        if each.state != "open":
            step.append(each)
        elif (each.size <= turns and each.characters <= characters) or not (live or step):
            step.append(each)
            turns, characters = turns - each.size, characters - each.characters
    return step


async def _ingest(ctx: Context, ids: Sequence[UUID], *, live: bool) -> None:
    """Puts the new turns of open episodes in the keyword index, and withdraws all that came from the others."""
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        stored = await episodes.read(
            conn, [each.id for each in await episodes.unfinished(conn, ids) if not each.ingested]
        )
        found = await asyncio.to_thread(lambda: {each.id: _turns_of(each) for each in stored})
        new = await episodes.add_turns(conn, [turn for turns in found.values() for turn in turns])
        gone = await episodes.remove_turns(conn, [each.id for each in stored if each.state != "open"])
        entries = await asyncio.to_thread(
            lambda: [_entry(each, turn) for each in stored for turn in found[each.id] if turn.id in new]
        )
        change = await documents.replace(conn, gone, entries)

        spaces = {each.space for each in stored}
        await lock_derived(conn, spaces)
        again = await withdraw(ctx, conn, gone, spaces)
        await outcomes.clear(conn, [*gone, *new])
        for stage in ("ingest", "embed"):
            await outcomes.clear(conn, found, stage)
        await outcomes.clear(conn, [each.id for each in stored if each.state != "open"], reading.NAME)
        await outcomes.record(conn, [_outcome(each, len(found[each.id])) for each in stored])
        passages = [
            passage
            for each in stored
            for passage in split(each.id, FEED, each.state, _lines_of(each, found[each.id]))
            if not new.isdisjoint(passage.sources)
        ]
        queued = await reading.queue(ctx, conn, passages, live=live)
        await documents.count_terms(conn, change)
    await ctx.notifier.notify(again, live=False)
    if queued:
        await ctx.notifier.wake_gate()
    log.info("ingested", episodes=len(stored), turns=len(entries), withdrawn=len(gone))


def _turns_of(episode: Stored) -> list[Turn]:
    return [
        Turn(uuid5(episode.id, f"turn {position}"), episode.id, position, message["id"], message["speaker"], at)
        for position, (message, at) in enumerate(zip(episode.messages or [], _dates(episode), strict=True))
        if not is_blank_after_redaction(message["text"])
    ]


def _dates(episode: Stored) -> Iterator[datetime]:
    """A message's own, or the last one given, or the first of its send, or that send's arrival. None ever changes."""
    if not episode.messages:
        return
    arrivals = {0: episode.received_at.isoformat()} | {int(start): at for start, at in episode.arrivals.items()}
    at = None
    for start, end in pairwise([*sorted(arrivals), len(episode.messages)]):
        given = [each["at"] for each in episode.messages[start:end]]
        at = at or next(filter(None, given), None)
        for own in given:
            at = own or at
            yield datetime.fromisoformat(at or arrivals[start])


def _entry(episode: Stored, turn: Turn) -> Entry:
    text = f"{turn.speaker}: {(episode.messages or [])[turn.position]['text']}"
    # A turn never changes, so its id will do for its version.
    return entry_for(
        Document(
            turn.id, "turn", turn.id.hex, episode.project, turn.at, text, session=str(episode.id), space=episode.space
        )
    )


def _lines_of(episode: Stored, turns: Collection[Turn]) -> list[Line]:
    messages = episode.messages or []
    return [Line(turn.id, turn.at, turn.speaker, messages[turn.position]["text"]) for turn in turns]


def _outcome(episode: Stored, turns: int) -> Outcome:
    if episode.state != "open":
        return Outcome(episode.id, "ingest", FEED, episode.state, "skipped", _CLOSED[episode.state])
    reason = f"{turns} of {len(episode.messages or [])} messages kept in project {episode.project}"
    return Outcome(episode.id, "ingest", FEED, episode.state, "done", reason)


async def _embed(ctx: Context, ids: Sequence[UUID], *, live: bool) -> list[UUID]:
    """Embeds one step's turns. Returns the episodes that have none left."""
    async with ctx.store.transaction() as conn:
        turns = await episodes.unembedded(conn, ids, _BULK_STEP[0])
    # In parts, so that Postgres files one part's vectors while the embedder is on the next.
    parts = (index(ctx, part, FEED, live=live) for part in chunked(turns, _PART))
    for result in await asyncio.gather(*parts, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
    async with ctx.store.transaction() as conn:
        await lock_rows(conn, ids)
        done = await episodes.fully_embedded(conn, ids)
        await outcomes.record(
            conn, [Outcome(each, "embed", FEED, "open", "done", "every turn is indexed") for each in done]
        )
    return done


async def _unfinished(conn: Connection, ids: Collection[UUID]) -> list[UUID]:
    return [each.id for each in await episodes.unfinished(conn, ids)]


EPISODES = Feed(FEED, handle, _unfinished, schema="rumen", listings=[episodes.LISTING], forgotten=episodes.forgotten)
