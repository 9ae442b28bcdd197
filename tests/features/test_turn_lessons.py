"""A lesson stated in a conversation is related like a memory, and goes with its episode."""

from uuid import UUID

import pytest

from rumen.errors import BadInputError
from rumen.features.graph import episodes
from rumen.features.graph.lessons import quoted_lessons
from rumen.features.graph.passages import Line
from rumen.features.graph.prompt import QuotedLesson
from rumen.insights import queries
from rumen.source import forgetting
from tests.support.bench import open_bench
from tests.support.conversations import month, say
from tests.support.memories import exported
from tests.support.searching import searching

FIRST = "A retried webhook charged a customer twice. Store each webhook event id and skip duplicates."
SECOND = "We shipped two parcels when a webhook was retried. The handler now stores the event id and skips duplicates."


async def test_two_conversations_give_an_insight_that_cites_their_turns_and_goes_with_one(bench, conn):
    first = await say(bench, "Morning.", FIRST, project="billing", at=month(1))
    second = await say(bench, SECOND, project="shop", at=month(2))

    [insight] = await queries.newest(conn)
    assert (insight.kind, insight.method, insight.projects) == ("lesson", "model", ["billing", "shop"])
    assert [key["episode_id"] for key in insight.source_keys] == [str(first), str(second)]
    turn = bench.site.value("SELECT text FROM rumen.documents WHERE id = %s", [insight.source_keys[0]["turn_id"]])
    assert turn == f"Alice: {FIRST}"
    async with searching(bench) as recall:
        assert {hit.kind for hit in await recall.search("a retried webhook")} <= {"turn", "insight", "fact"}
    assert (await exported(conn), bench.site.sql("SELECT 1 FROM rumen.queue WHERE kind = 'links'")) == ([], [])
    with pytest.raises(BadInputError, match=f"episodes/{first}"):
        await forgetting.forget(conn, str(insight.source_memory_ids[0]))

    await episodes.forget(conn, first)
    assert await queries.newest(conn) == []
    await bench.handle(first, feed="episodes")
    await bench.drain("lesson")
    assert bench.insights() == []
    assert "charged" not in bench.site.dump_of_rumen()


async def test_a_memory_with_a_lessons_words_is_still_indexed_and_neither_is_read_twice(site, model):
    async with open_bench(site, model.env | {"RUMEN_GRAPH_MEMORIES": "1"}) as bench:
        await say(bench, FIRST, at=month(1))
        memory = await bench.add(FIRST)
        await bench.duty("graph memories")
        assert bench.outcome(memory, "extract")[0] == "done"
    assert site.value("SELECT count(*) FROM rumen.lessons") == 1
    assert [request["task"] for request in model.requests()].count("graph") == 2


@pytest.mark.parametrize(
    ("quotes", "expected"),
    [
        (["it's the cache", "Why is it slow"], [(2, "Why is it slow? It’s the cache.")]),
        (["`pip` needs a pin"], [(2, "`pip` needs a pin!")]),
        (["It's the cache.", "Always clear the cache."], []),
        (["ow"], []),
        (["needs a pi"], []),
        (["..."], []),
        ([], []),
    ],
)
def test_a_lesson_is_kept_only_in_the_passages_own_words(quotes, expected):
    texts = ["Why is it slow?", "It’s the cache. And `pip` needs a pin!"]
    lines = [Line(UUID(int=number), month(1), "Alice", text) for number, text in enumerate(texts, 1)]
    assert [(each.source.int, each.text) for each in quoted_lessons([QuotedLesson(quotes=quotes)], lines)] == expected
