"""Lessons that the model quotes from a conversation. The usual stages then relate them as memories."""

import re
from collections.abc import Collection, Sequence
from uuid import UUID, uuid5

from rumen.db import queue
from rumen.db.connection import Connection, fetch_column
from rumen.db.outcomes import Row
from rumen.db.sql import load_sql
from rumen.engine.plugin import Context, Deferred
from rumen.features.graph.observations import Lesson
from rumen.features.graph.passages import Line
from rumen.features.graph.prompt import QuotedLesson
from rumen.source import items

_SQL = load_sql("features/graph/lessons")

_QUEUED = "lesson"
_MOST = 3
_MOST_QUOTES = 4
_OPENING = r"[`*\"“(\[]{0,2}"
# From Thai onwards, many scripts put no spaces between words.
_SPACED_LETTER = r"[^\W\u0e00-\U0010ffff]"


def quoted_lessons(offered: Sequence[QuotedLesson], lines: Sequence[Line]) -> list[Lesson]:
    """Keeps those whose every quotation is in a line. The last line that one quotes is its source."""
    lessons = []
    for each in offered[:_MOST]:
        found = [_as_written(quote, lines) for quote in each.quotes[:_MOST_QUOTES]]
        if found and all(found):
            parts = sorted(set(filter(None, found)))
            lessons.append(Lesson(lines[parts[-1][0]].source, " ".join(text for *_, text in parts)))
    return list(dict.fromkeys(lessons))


def _as_written(quote: str, lines: Sequence[Line]) -> tuple[int, int, str] | None:
    """Its line, its place there and the line's own characters. Models straighten quotation marks and drop stops."""
    if words := re.findall(r"\w+", quote):
        spaced = r"\W+".join(words)
        pattern = re.compile(rf"{_OPENING}(?<!{_SPACED_LETTER}){spaced}(?!{_SPACED_LETTER})[^\w\s]*", re.IGNORECASE)
        for number, line in enumerate(lines):
            if found := pattern.search(line.text):
                return number, found.start(), found[0]
    return None


async def replace(conn: Connection, passages: Collection[UUID], lessons: Sequence[Lesson] = ()) -> None:
    """Removes these passages' lessons, except those that the first is given again."""
    ids = [uuid5(each.source, each.text) for each in lessons]
    values = {"passages": list(passages), "ids": ids, "turns": [each.source for each in lessons]}
    changed = await fetch_column(conn, _SQL["replace"], values | {"texts": [each.text for each in lessons]})
    await queue.put(conn, _QUEUED, changed, "a lesson from a conversation is on its way to a worker")


async def send_new(ctx: Context, passages: Collection[UUID], *, live: bool) -> None:
    """Sooner than the queue would."""
    async with ctx.store.transaction(live=live) as conn:
        ids = await fetch_column(conn, _SQL["of_passages"], {"passages": list(passages)})
    await _send(ctx, ids, live=live)


async def _send(ctx: Context, ids: Sequence[UUID], *, live: bool = False) -> None:
    await ctx.notifier.notify([Row(items.FEED, each) for each in ids], live=live)


DEFERRED = Deferred(_QUEUED, _send)
