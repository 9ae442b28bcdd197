import asyncio
from uuid import uuid4

import pytest
from pydantic import ValidationError

from rumen.db.connection import connect
from rumen.db.outcomes import Row
from rumen.engine.sweep import outstanding
from rumen.features.graph import episodes
from rumen.features.graph.episodes import EpisodeConflictError
from rumen.registry import FEEDS
from rumen.text.episodes import Episode
from tests.support.bench import open_bench
from tests.support.conversations import episode, forget, month, periods, say, submit

HELLO = {"speaker": "a", "text": "hello"}


def turns(site):
    return site.sql(
        "SELECT t.position, t.message_id, t.at, d.text, d.session, d.created_at, v.id IS NOT NULL AS embedded "
        "FROM rumen.turns t JOIN rumen.documents d USING (id) LEFT JOIN rumen.vectors_local v USING (id) "
        "WHERE d.kind = 'turn' ORDER BY position"
    )


@pytest.mark.parametrize(
    ("request_body", "complaint"),
    [
        ({"messages": []}, "at least 1"),
        ({"messages": [HELLO] * 2_001}, "at most 2000"),
        ({"messages": [HELLO | {"text": "x" * 64_001}]}, "at most 64000"),
        ({"messages": [HELLO | {"text": "x" * 60_000}] * 17}, "several episodes"),
        ({"messages": [HELLO | {"speaker": " \x00"}]}, "at least 1"),
        ({"messages": [HELLO | {"at": "03/04/2024"}]}, "ambiguous"),
        ({"messages": [HELLO | {"at": "0001-01-01"}]}, "years 2 to"),
        ({"messages": [HELLO], "project": "p" * 201}, "at most 200"),
    ],
)
def test_a_request_past_a_limit_is_refused_with_the_limit(request_body, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Episode.model_validate(request_body)


async def test_turns_are_searchable_with_no_key_and_the_graph_parks(keyless, conn):
    messages = [
        {"role": "user", "content": "Half an emoji \ud83d and a NUL \x00 here", "id": 7},
        {"speaker": "Bob", "text": "The code is <private>tangerine</private> now", "at": "1 March 2024"},
        {"speaker": "Bob", "text": " "},
        {"speaker": "Eve", "text": "Noted", "at": 1711929600},
        {"speaker": "Bob", "text": "Thanks"},
    ]
    episode_id = await episodes.add(conn, Episode(messages=messages))
    assert "tangerine" not in keyless.site.dump_of_rumen()
    assert (await episodes.progress(conn, episode_id)).state == "queued"

    await keyless.sweep()

    found = turns(keyless.site)
    assert [(each["position"], each["message_id"], each["at"], each["text"]) for each in found] == [
        (0, "7", month(3), "user: Half an emoji \ufffd and a NUL \ufffd here"),
        (1, None, month(3), "Bob: The code is [redacted] now"),
        (3, None, month(4), "Eve: Noted"),
        (4, None, month(4), "Bob: Thanks"),
    ]
    assert all(t["embedded"] and t["session"] == str(episode_id) and t["created_at"] == t["at"] for t in found)
    progress = await episodes.progress(conn, episode_id)
    assert (progress.state, progress.turns) == ("parked", 4)
    assert "ANTHROPIC_API_KEY" in progress.reason
    assert await outstanding(conn, [FEEDS["episodes"]]) == []
    assert await episodes.progress(conn, uuid4()) is None


async def test_an_id_makes_a_request_safe_to_repeat_even_after_a_forget(keyless, conn):
    first = await say(keyless, "The walrus is late", id="chat-1")
    assert await say(keyless, "The walrus is late", id="chat-1") == first
    assert len(turns(keyless.site)) == 1
    with pytest.raises(EpisodeConflictError, match="other content"):
        await episodes.add(conn, episode("Something else", id="chat-1"))
    assert await episodes.add(conn, episode("Something else", id="chat-1", project="other")) != first

    assert await episodes.forget(conn, first)
    assert turns(keyless.site) == []
    assert await say(keyless, "The walrus is late", id="chat-1") == first
    assert "walrus" not in keyless.site.dump_of_rumen()
    assert (await episodes.progress(conn, first)).state == "forgotten"
    assert keyless.site.value("SELECT count(*) FROM rumen.frequencies WHERE documents <> 0") == 0
    assert keyless.site.sql("SELECT * FROM rumen.tasks") == []
    assert not await episodes.forget(conn, uuid4())


async def test_a_large_episode_leaves_the_live_lane_and_goes_in_steps(site):
    async with open_bench(site, {"RUMEN_EMBEDDER": "none"}) as bench:
        large = await submit(bench, *(f"Remark number {number}" for number in range(300)))
        assert turns(site) == []
        assert bench.notified == [(Row("episodes", large), False)]

        await bench.handle(large, feed="episodes", live=False)
        assert len(turns(site)) == 300
        assert bench.outcome(large, "embed") is None
        await bench.settle()
        assert bench.outcome(large, "embed")[0] == "done"
        assert site.value("SELECT count(*) FROM rumen.outcomes WHERE stage = 'index'") == 300


async def test_excluding_a_project_withdraws_its_episodes_and_can_be_undone(site, model):
    async with open_bench(site, model.env) as bench:
        earlier = await say(bench, "We use Redis.", at=month(1), project="client")
    async with open_bench(site, model.env | {"RUMEN_EXCLUDE_PROJECTS": "client"}) as bench:
        model.reset()
        await say(bench, "We moved to Valkey.", at=month(2), project="client")
        await bench.sweep()
        assert site.sql("SELECT id FROM rumen.documents UNION SELECT id FROM rumen.entities") == []
        assert "RUMEN_EXCLUDE_PROJECTS" in bench.outcome(earlier, "ingest")[1]
        assert model.requests() == []
    async with open_bench(site, model.env) as bench:
        await bench.sweep()
        assert periods(site) == [("We use Redis", 1, 2), ("We use Valkey", 2, None)]


async def test_parked_work_is_done_once_there_is_a_key(site, model):
    async with open_bench(site) as bench:
        await say(bench, "We use Redis.", at=month(1))
        await forget(bench, await say(bench, "We use Kafka.", at=month(1)))
    async with open_bench(site, model.env) as bench:
        await bench.settle()
    assert periods(site) == [("We use Redis", 1, None)]
    assert len(model.requests()) == 1


def test_an_episode_streams_into_the_graph_and_out_again(streaming, model):
    def do(action, argument):
        async def run():
            async with connect(streaming.settings) as conn:
                return await action(conn, argument)

        return asyncio.run(run())

    streaming.start_worker(model.env)
    later = do(episodes.add, episode("We moved to Valkey.", at=month(6)))
    do(episodes.add, episode("We use Redis.", *["Fine by me."] * 40, at=month(1)))
    streaming.wait()

    assert periods(streaming) == [("We use Redis", 1, 6), ("We use Valkey", 6, None)]
    assert streaming.value("SELECT count(*) FROM rumen.vectors_local") == 42 + 2
    steps = {(step["stage"], step["outcome"]) for step in streaming.json("why", later.hex[:8])}
    assert steps == {("ingest", "done"), ("embed", "done"), ("graph", "done")}

    do(episodes.forget, later)
    streaming.wait()
    assert periods(streaming) == [("We use Redis", 1, None)]
    assert "valkey" not in (streaming.dump_of_rumen() + streaming.logs()).lower()
