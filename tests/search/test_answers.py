"""What a search answers with: the latest word, the passage, and only from the time and the projects asked for."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from rumen.db import queue
from rumen.errors import BadInputError
from rumen.features.graph import episodes
from rumen.search import matching
from rumen.text.episodes import Episode
from tests.support.conversations import month, say
from tests.support.notes import UNRELATED
from tests.support.searching import found, searching

MINUTES = " ".join(
    f"Item {n}. The team moved {n} cards on the sprint board and reran the cart test." for n in range(60)
)
ALLERGY = "Priya is allergic to shellfish, so the caterer must leave out prawns."


@pytest.fixture
async def recall(keyless):
    async with searching(keyless) as recall:
        yield recall


async def test_facts_come_with_their_turns_and_take_no_place_from_them(bench):
    for name in ("Redis", "Valkey", "Varnish"):
        await say(bench, f"I use {name} for the cache.", speaker=f"{name}fan")
    async with searching(bench) as recall:
        hits = await recall.search("who uses what for the cache", limit=3)
    assert [hit.kind for hit in hits] == ["turn"] * 3
    assert all(len(hit.facts) == 1 and hit.text.split()[3] in hit.facts[0].text for hit in hits)


async def test_a_persons_words_come_before_an_assistants_echo_but_not_before_its_own_answer(keyless, recall):
    said = [
        ("user", "My sourdough proofs for eighteen hours."),
        ("assistant", "A sourdough that proofs for eighteen hours is a long sourdough proof, and a fine one."),
        ("user", "Any other advice?"),
        ("assistant", "Bake it in a cast iron pot at 240 degrees."),
    ]
    messages = [{"role": role, "content": text, "id": str(n)} for n, (role, text) in enumerate(said)]
    async with keyless.ctx.store.transaction() as conn:
        await episodes.add(conn, Episode(messages=messages))
    await keyless.sweep()
    for q, first in (("how long does the sourdough proof", "0"), ("which pot to bake in", "3")):
        assert (await recall.search(q))[0].message_id == first


async def test_the_later_of_two_close_statements_leads(keyless, recall):
    async def add(number, text):
        return await keyless.add(text, created_at=month(number))

    allowed = await add(1, "Contractors are permitted to merge into the release branch.")
    refused = await add(6, "Contractors are not permitted to merge into the release branch.")
    old = await add(2, "The upload limit of the photo service is 20 megabytes.")
    new = await add(7, "We raised the photo service's upload limit to 50 megabytes after complaints from two studios.")
    staging = await add(3, "The staging database listens on port 5433.")
    await add(8, "The production database now listens on port 6432.")

    async def memories(q, **options):
        return [(hit.id, hit.outdated) for hit in await recall.search(q, **options) if hit.kind == "memory"]

    assert await memories("can contractors merge into the release branch") == [(refused, False), (allowed, True)]
    assert await memories("can contractors merge", as_of=month(3)) == [(allowed, False)]
    assert await memories("upload limit of the photo service") == [(new, False), (old, False)]
    assert await found(recall, "upload limit of the photo service", limit=1) == [new]
    assert (await memories("upload limit of the photo service, originally"))[0] == (old, False)
    assert (await memories("staging database port"))[0] == (staging, False)


@pytest.mark.parametrize("exact_below", [3_000, 5, 0], ids=["scoring all", "too many pieces", "walking the graph"])
async def test_the_end_of_a_long_text_is_found_by_meaning_and_shown(keyless, recall, monkeypatch, exact_below):
    monkeypatch.setattr(matching, "_EXACT_BELOW", exact_below)
    site, minutes = keyless.site, await keyless.add(f"{MINUTES} {ALLERGY}")
    await keyless.add(UNRELATED[0])
    assert await found(recall, "who cannot eat seafood") == []
    async with keyless.ctx.store.transaction() as conn:
        assert await queue.waiting(conn, "pieces") == {minutes}
    await keyless.drain("pieces")

    for bound in (None, 500):
        [hit] = await recall.search("who cannot eat seafood", max_chars=bound)
        assert (hit.id, hit.truncated, hit.text.endswith(ALLERGY)) == (minutes, True, True)
        assert len(hit.text) <= (bound or 2_000)
    assert await found(recall, "quantum chromodynamics") == []

    site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [minutes])
    assert await found(recall, "who cannot eat seafood") == []
    await keyless.handle(minutes)
    assert site.value("SELECT count(*) FROM rumen.piece_vectors") == 0


async def test_a_query_or_its_bounds_select_by_time(keyless, recall):
    now = datetime.now(UTC)
    jam = await keyless.add("Shift log: the label printer jammed.", created_at="2024-06-10T12:00Z")
    slot = await keyless.add("Shift log: the courier changed its pickup slot.", created_at="2024-06-12T12:00Z")
    audit = await keyless.add("The fire audit is booked for 2024-06-10.", created_at=month(2))
    refund = await keyless.add("The refund queue lost its deadlock.", created_at=now - timedelta(days=7))

    assert await found(recall, "what happened on 2024-06-10") == [jam, audit]
    assert await found(recall, "what happened in June 2024") == [slot, jam]
    assert await found(recall, "what did I work on last week") == [refund]
    assert await found(recall, "yesterday", as_of=datetime(2024, 6, 13, 9, tzinfo=UTC)) == [slot]
    assert await found(recall, "what happened in March 2024") == []
    assert await found(recall, "who won the football cup last week") == []
    assert (await found(recall, "shift log on 10 June 2024"))[0] == jam

    between = datetime(2024, 6, 11, tzinfo=UTC)
    assert {jam, slot} & set(await found(recall, "shift log", since=between)) == {slot}
    assert await found(recall, "shift log", until=between) == [jam]
    with pytest.raises(BadInputError, match="must be before"):
        await recall.search("shift log", since=between, until=between)


async def test_the_graph_does_not_lead_out_of_a_period_that_is_asked_for_alone(bench):
    await say(bench, "We use Redis for the cache.", at=month(1))
    await say(bench, "We use Postgres for the orders.", at=month(3))
    await say(bench, "We moved the cache to Valkey.", at=month(6))
    async with searching(bench) as recall:
        hits = await recall.search("what happened in January 2024")
    assert [(hit.created_at, hit.outdated) for hit in hits] == [(month(1), True)]


async def test_a_version_a_short_hash_and_an_id_find_their_memory(keyless, recall):
    commit = "9f3c2ab71d0e4c55a1b2c3d4e5f60718293a4b5c"
    pinned = await keyless.add("Pin the tile library at v2.14.3, because later builds leak file handles.")
    bare = await keyless.add("The tile server was last tested with 2.14.30 on the staging machine.")
    long = await keyless.add(f"The regression came in with commit {commit} and was reverted.")
    short = await keyless.add("The hotfix for the label printer is 77ab01c on the release branch.")
    await keyless.add("The invoice layout changed in commit 9f3c2ab0000e4c55, which nobody reviewed.")
    elsewhere = await keyless.add("Commit 51d0e4c55a broke the kiln controller at v7.1.2.", space="other")

    wanted = {"2.14.3": pinned, "v2.14.30": bare, "9F3C2AB71": long, "what broke in 9f3c2ab7?": long}
    wanted |= {"77ab01c" + commit[7:]: short, str(bare): bare, f"[#{short.hex[:8]}]": short}
    for q, memory in wanted.items():
        assert (await found(recall, q))[0] == memory, q
    for q in ("51d0e4c", "7.1.2", str(elsewhere)):
        assert elsewhere not in await found(recall, q)
        assert await found(recall, q, space="other") == [elsewhere]
    keyless.site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [long])
    assert long not in await found(recall, str(long)) + await found(recall, "9f3c2ab7")


async def test_a_project_is_found_in_any_case_with_global_or_else_its_near_names(keyless, recall):
    dock = await keyless.add("The fuel dock closes at six in winter.", project="marina")
    boats = await keyless.add("The fuel dock takes boats of up to twelve metres.", project="MARINA")
    rule = await keyless.add("Never smoke near fuel or a dock.")
    kiln = await keyless.add("The kiln reads its schedule from an SD card.", project="Töpferei")
    await keyless.add(UNRELATED[0], project="marinas", space="other")
    await keyless.add(UNRELATED[1], project="marine")
    keyless.site.sql("UPDATE rumen.installation SET excluded_projects = '{marine}'")

    known = await recall.answer("fuel dock", project="Marina")
    assert {hit.id for hit in known.results if hit.kind == "memory"} == {dock, boats, rule}
    assert (known.notice, await found(recall, "kiln", project="TÖPFEREI")) == (None, [kiln])
    for name in ("marnia", "Marinas", "Marine"):
        unknown = await recall.answer("fuel dock", project=name)
        assert [hit.id for hit in unknown.results if hit.kind == "memory"] == [rule]
        assert [each.lower() for each in unknown.near_projects] == ["marina"]
        assert "Did you mean" in unknown.notice
    keyless.site.sql("DELETE FROM memory_items WHERE lower(project) = 'marina'")
    assert (await recall.answer("fuel dock", project="marnia")).near_projects == []


async def test_the_command_takes_the_bounds_and_shows_metadata_and_near_names(keyless):
    site, metadata = keyless.site, json.dumps({"ticket": "OPS-12", "password": "Quartz#8830"})
    await keyless.add(f"{MINUTES} {ALLERGY}", project="meet", created_at=month(3), metadata=metadata)
    options = {"project": "Meet", "since": "2024-02-01", "until": "2024-04-01", "max_chars": 200}
    [hit] = site.json("search", "shellfish", *(f"--{key.replace('_', '-')}={value}" for key, value in options.items()))
    assert (hit["truncated"], hit["metadata"]) == (True, {"ticket": "OPS-12", "password": "[redacted]"})
    assert "Did you mean `meet`?" in site.run("search", "shellfish", "--project", "meat").stderr
