"""The texts are model-written."""

import asyncio

import pytest

from rumen.db.connection import connect
from rumen.features.graph import episodes
from rumen.features.graph.episodes import EpisodeConflictError
from rumen.text.episodes import Episode
from tests.support.bench import open_bench
from tests.support.conversations import episode, forget, month, periods, say, submit

FILLER = "so it goes on and on. " * 120
TEXTS = ["We use Redis.", FILLER, FILLER, "We use Kafka.", FILLER]


def texts(site):
    rows = site.sql("SELECT text FROM rumen.turns JOIN rumen.documents USING (id) ORDER BY position")
    return [row["text"].removeprefix("Alice: ") for row in rows]


async def test_only_new_and_extended_passages_are_read_and_the_graph_is_that_of_one_send(site, model):
    async with open_bench(site, model.env | {"RUMEN_EMBEDDER": "none"}) as bench:
        calls = []
        for size in (3, 4, 4, 2, 5):
            key = await say(bench, *TEXTS[:size], at=month(1), id="chat")
            calls.append(len(model.requests()))
        assert calls == [2, 3, 3, 3, 4]
        assert texts(site) == TEXTS
        assert bench.outcome(key, "graph")[0] == "done"
        grown = periods(site), site.sql("SELECT starts, ends FROM rumen.passages ORDER BY ends")
        assert grown[0] == [("We use Kafka", 1, None), ("We use Redis", 1, None)]

        await forget(bench, key)
        assert "redis" not in site.dump_of_rumen().lower()
        await say(bench, *TEXTS, at=month(1))
        assert (periods(site), site.sql("SELECT starts, ends FROM rumen.passages ORDER BY ends")) == grown


async def test_a_reply_about_a_passage_that_has_grown_since_is_not_taken_for_the_whole(site, model):
    async with open_bench(site, model.env | {"RUMEN_EMBEDDER": "none"}) as bench:
        await submit(bench, "We use Redis.", at=month(1), id="chat")
        with model.holding():
            settling = asyncio.create_task(bench.settle())
            await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
            await submit(bench, "We use Redis.", "We use Kafka.", at=month(1), id="chat")
        await settling
        site.sql("UPDATE rumen.tasks SET due_at = now()")
        await bench.settle()
    assert periods(site) == [("We use Kafka", 1, None), ("We use Redis", 1, None)]


async def test_another_earlier_message_conflicts_and_a_forgotten_episode_takes_nothing(keyless, conn):
    key = await say(keyless, "One", "Two", id="chat")
    for other in (["One", "Too", "Three"], ["Won"]):
        with pytest.raises(EpisodeConflictError):
            await episodes.add(conn, episode(*other, id="chat"))
    await forget(keyless, key)
    for again in (["One"], ["One", "Two", "Walrus"]):
        assert await episodes.accept(conn, episode(*again, id="chat")) == episodes.Accepted(key, 0, forgotten=True)
    await keyless.sweep()
    assert texts(keyless.site) == []
    assert "Walrus" not in keyless.site.dump_of_rumen()


async def test_sends_that_overlap_add_each_message_once(keyless):
    remarks = [f"Remark {number}" for number in range(6)]

    async def send(size):
        async with connect(keyless.site.settings) as conn:
            return (await episodes.accept(conn, episode(*remarks[:size], id="chat"))).added

    assert sum(await asyncio.gather(*map(send, (2, 6, 1, 4, 6)))) == 6
    await keyless.sweep()
    assert texts(keyless.site) == remarks


async def test_a_little_more_of_a_large_episode_is_live_work_and_is_dated_by_its_arrival(site):
    remarks = [f"Remark {number}" for number in range(41)]
    async with open_bench(site, {"RUMEN_EMBEDDER": "none"}) as bench:
        await say(bench, *remarks[:40], id="chat")
        await submit(bench, *remarks, id="chat")
    assert texts(site) == remarks
    assert [row["count"] for row in site.sql("SELECT count(*) FROM rumen.turns GROUP BY at ORDER BY at")] == [40, 1]


async def test_an_episode_that_was_stored_with_a_tools_output_grows(keyless, conn):
    await episodes.add(conn, episode("booked", speaker="other", id="chat"))
    keyless.site.sql("""UPDATE rumen.episodes SET messages = jsonb_set(messages, '{0,speaker}', '"tool"')""")
    messages = [{"role": "tool", "content": "booked"}, {"role": "user", "content": "Thanks"}]
    for added in (1, 0):
        assert (await episodes.accept(conn, Episode(id="chat", messages=messages))).added == added
