"""The graph that a capable model's recorded replies give, against a model-written answer key."""

import json
import random

from benchmarks import changes
from rumen.features.graph import episodes
from rumen.text.episodes import Episode
from tests.support.bench import open_bench

FOLDER = changes.RECORDED / "more_changes"


async def read(bench, model, conversations):
    for episode, reply in conversations:
        model.script("literal", task="graph", reply=reply)
        async with bench.ctx.store.transaction() as conn:
            episode_id = await episodes.add(conn, Episode(**episode))
        await bench.handle(episode_id, feed="episodes")
        await bench.settle()


async def test_lessons_are_quoted_and_the_two_about_webhooks_give_the_one_insight(bench, model):
    await read(bench, model, changes.conversations(changes.RECORDED / "lessons"))
    cited = bench.site.value("SELECT array_agg(key ->> 'message_id' ORDER BY created_at) FROM rumen.lessons")
    assert cited == ["l01.1", "l02.1", "l03.3", "l06.2", "l07.2"]
    assert [each["projects"] for each in bench.insights()] == [["billing", "shop"]]


async def test_facts_are_found_and_closed_in_any_order_of_arrival(site, model):
    conversations = changes.conversations(FOLDER)
    async with open_bench(site, model.env | {"RUMEN_EMBEDDER": "none"}) as bench:
        await read(bench, model, random.Random(1).sample(conversations, len(conversations)))

    facts = [tuple(row.values()) for row in site.sql(changes.FACTS)]
    present, closed, wrongly, non_facts = changes.scores(facts, json.loads((FOLDER / "key.json").read_text())).values()
    assert (present, closed, wrongly, non_facts) == (1, 15 / 16, 0, 0)
    assert site.value("SELECT t_invalid FROM rumen.facts WHERE text = 'Noor works at Pellam Maps'") is None
    assert len(model.requests()) == len(conversations)
