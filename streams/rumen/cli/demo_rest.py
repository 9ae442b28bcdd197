"""The demo's second half: what else the same memories gave rise to."""

import asyncio

from rumen.cli.cards import wrapped
from rumen.cli.output import say
from rumen.cli.review import print_briefing, print_doctrine, print_question
from rumen.db.connection import Connection, connect
from rumen.db.pool import open_store
from rumen.features.doctrine import links, review
from rumen.features.questions import feature as questions
from rumen.insights import queries as insights
from rumen.ops import briefing
from rumen.ops.search import open_recall
from rumen.ops.wait import until_handled
from rumen.search import documents
from rumen.search import queries as search
from rumen.settings import Settings
from rumen.text.ids import short_id
from rumen.text.sentences import shorten

_RECALLS = 3
_QUERY_CHARACTERS = 60


async def show_the_rest(settings: Settings) -> None:
    async with connect(settings) as conn:
        await _reinforce(settings, conn)
        while await links.marked(conn):
            await asyncio.sleep(0.1)
        await until_handled(conn, lambda _: None)
        for doctrine in (await review.listed(conn))[:1]:
            say("── A lesson that recurs is put forward as doctrine, for you to ratify or reject")
            print_doctrine(doctrine)
        for question in (await questions.listed(conn))[:1]:
            say("── Where an answer would change what the store knows, Rumen asks")
            print_question(question)
        say("── The briefing, as `rumen brief` prints it")
        print_briefing(await briefing.brief(conn))


async def _reinforce(settings: Settings, conn: Connection) -> None:
    """Does what an agent does: searches, and cites the memory that it used."""
    best = max(await insights.newest(conn), key=lambda insight: insight.confidence)
    [source, *_] = await documents.read(conn, best.source_memory_ids)
    query = shorten(" ".join(source.text.split()), _QUERY_CHARACTERS).rstrip("…")
    used = None
    async with open_store(settings) as store, open_recall(settings, store) as recall:
        for _ in range(_RECALLS):
            used = next((hit for hit in await recall.search(query) if hit.kind == "memory"), None)
            await recall.cite([used.id] if used else [])
    if used:
        await until_handled(conn, lambda _: None)
        boost = (await search.visible(conn, [used.id]))[used.id].boost
        say("── A memory that gets recalled is reinforced")
        story = f"{_RECALLS} searches for “{query}” found and cited #{short_id(used.id)}."
        say(wrapped(f"{story} It now has a recall_boost of {boost:.2f}.") + "\n")
