import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest

from rumen.cli import searching as command
from rumen.errors import BadInputError
from rumen.features.graph import episodes
from rumen.features.vault import sync as vault_index
from rumen.search import matching
from rumen.settings import Settings, load_settings
from rumen.text.episodes import Episode
from rumen.text.limits import MAX_QUERY_CHARACTERS
from tests.support.bench import open_bench
from tests.support.conversations import say
from tests.support.notes import TIME_ZONES, UNRELATED, WEBHOOKS
from tests.support.searching import found, searching, texts

FERN, TYPEFACE, COURIER, _, TELESCOPE, RECEIPTS = UNRELATED


@pytest.fixture
async def recall(keyless):
    async with searching(keyless) as recall:
        yield recall


def month(number):
    return datetime(2024, number, 1, tzinfo=UTC)


async def add_all(bench, contents):
    ids = bench.site.insert_many(contents)
    await bench.handle(*ids)
    return ids


async def converse(bench, at, *lines):
    messages = [{"speaker": line.split(": ")[0], "text": line.split(": ")[1], "id": line, "at": at} for line in lines]
    async with bench.ctx.store.transaction() as conn:
        episode = await episodes.add(conn, Episode(messages=messages))
    await bench.sweep()
    return episode


@pytest.mark.parametrize("exact_below", [3_000, 0], ids=["scoring all", "walking the graph"])
async def test_finds_by_meaning_and_by_words_and_nothing_off_the_topic(keyless, recall, monkeypatch, exact_below):
    monkeypatch.setattr(matching, "_EXACT_BELOW", exact_below)
    monkeypatch.setattr(matching, "_EXACT_BELOW_FILTERED", exact_below)
    chinese = "缓存失效导致订单页面显示旧价格，写入数据库以后必须立即删除缓存。"  # fmt: skip
    long = " ".join(f"Shelf {n} of the archive holds ledger number {n * 7}." for n in range(200)) + " See ZX81QL."
    await add_all(keyless, [*UNRELATED, chinese, long, "周五下午的团队会议改到三楼的大会议室举行。"])
    zoned = await keyless.add(TIME_ZONES[0], project="billing", created_at=month(5))

    assert await texts(recall, "tax paperwork deadline") == [RECEIPTS]
    assert await texts(recall, "zx81ql", max_chars=len(long)) == [long]
    assert await texts(recall, "缓存失效") == await texts(recall, "订单为什么显示旧价格") == [chinese]
    for off_topic in ("who won the football cup", "quantum chromodynamics", "火山爆发", "the", " ", "\0\ud800"):
        assert await recall.search(off_topic) == []

    [hit] = await recall.search("wrong dates on invoices", project="billing", as_of=month(6))
    assert (hit.id, hit.kind, hit.tier, hit.sources, hit.created_at) == (zoned, "memory", 2, [zoned], month(5))
    assert 0 < hit.score <= 1
    assert zoned not in await found(recall, "wrong dates on invoices", project="global")
    assert await found(recall, "wrong dates on invoices", as_of=month(4)) == []
    with pytest.raises(BadInputError, match="2,000 characters"):
        await recall.search("x" * (MAX_QUERY_CHARACTERS + 1))


async def test_words_too_common_to_look_up_alone_are_looked_up_in_pairs(site, monkeypatch):
    wanted = "The harbour crane was repainted."
    others = [
        "A tin of ochre for the shed.",
        "The harbour froze over.",
        "A crane nested there.",
        "We repainted the door.",
    ]
    monkeypatch.setattr(matching, "_POSTINGS", 1)
    async with open_bench(site, {"RUMEN_EMBEDDER": "none"}) as bench, searching(bench) as recall:
        await add_all(bench, [wanted, *others, *UNRELATED])
        assert wanted in await texts(recall, "harbour crane repainted ochre")

        monkeypatch.setattr(matching, "_PAIRED_POSTINGS", 0)
        assert wanted not in await texts(recall, "ochre harbour crane repainted")


async def test_a_turn_is_ranked_with_its_neighbours_speaker_and_date(keyless, recall):
    await converse(keyless, month(1), "Ana: What did you name the puppy?", "Ben: Biscuit!", "Ana: I must go.")
    await converse(keyless, month(3), "Ana: I ran a marathon in Porto.")
    await converse(keyless, month(7), "Ana: I ran a marathon in Ghent.")
    await converse(keyless, month(9), "Ben: Ana, I ran a marathon in Turin.")

    assert [hit.message_id for hit in await recall.search("name of the puppy")] == [
        "Ana: What did you name the puppy?",
        "Ben: Biscuit!",
    ]
    assert "Porto" in (await texts(recall, "a marathon in March 2024"))[0]
    assert "Ghent" in (await texts(recall, "a marathon in July 2024"))[0]
    assert "Turin" in (await texts(recall, "Where did Ana run a marathon?"))[2]


@pytest.mark.parametrize("order", [1, -1])
async def test_the_present_fact_comes_first_and_as_of_gives_the_earlier(bench, order):
    said = [(month(1), "Ana: We use Redis for the cache."), (month(6), "Ana: We moved the cache to Valkey.")]
    spoken = [await converse(bench, at, line) for at, line in said[::order]][::order]

    async with searching(bench) as recall:
        for q in ("what do we use for the cache", "do we still use Redis"):
            now = await recall.search(q)
            assert "Valkey" in now[0].text
            assert [(hit.kind, hit.outdated) for hit in now if "Redis" in hit.text] == [("turn", True)]
            assert "Valkey" in (await texts(recall, q, limit=1))[0]
            then = await recall.search(q, as_of=month(3))
            assert {hit.kind for hit in then} == {"fact", "turn"}
            assert all("Redis" in hit.text and not hit.outdated for hit in then)
        assert [hit.t_invalid for hit in then if hit.kind == "fact"] == [month(6)]

        async with bench.ctx.store.transaction() as conn:
            await episodes.forget(conn, spoken[1])
        assert "Valkey" not in str(await texts(recall, "what do we use for the cache") + await texts(recall, "valkey"))


async def test_a_known_name_needs_no_embedding_and_finds_its_mentions(site, model):
    async with open_bench(site, model.env | model.openai_env) as bench, searching(bench) as recall:
        await converse(bench, month(1), "Ana: We use Valkey for the cache.", "Ben: I use Big Blue Button Server.")
        mention = await bench.add("Valkey evicts keys at random unless a policy is set.")
        before = len(model.requests())

        hits = await recall.search("valkey")
        assert [(hit.kind, hit.tier) for hit in hits[:2]] == [("entity", 1), ("fact", 1)]
        assert mention in [hit.id for hit in hits[2:]]
        assert [hit.tier for hit in await recall.search("valkey", limit=2)] == [1, 2]
        assert (await recall.search("big blue button server"))[0].tier == 1
        assert len(model.requests()) == before

        ordinary = await recall.search("when does Valkey evict keys")
        assert (ordinary[0].id, {hit.tier for hit in ordinary}) == (mention, {2})


async def test_a_known_name_finds_what_is_shared_but_no_other_projects_memories(bench, tmp_path):
    await say(bench, "We use Valkey.", project="shop")
    own = await bench.add("Valkey evicts keys at random unless a policy is set.", project="shop")
    shared = await bench.add("The Valkey mascot is printed on the office mugs.", project="global")
    await bench.add("Nobody has patched Valkey in the depot since spring.", project="depot")
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault" / "Cache.md").write_text("Restart Valkey on Sundays.")
    await vault_index.add(
        bench.ctx.store, vault_index.survey(tmp_path / "vault", "default", "global")[0], lambda _: None
    )

    async with searching(bench) as recall:
        hits = await recall.search("valkey", project="shop")
        assert [(hit.tier, hit.path) for hit in hits if hit.kind == "note"] == [(3, "Cache.md")]
        assert {hit.id for hit in hits if hit.kind == "memory"} == {own, shared}
        bench.site.sql("UPDATE memory_items SET privacy_tags = '{health}' WHERE id = %s", [own])
        assert own not in await found(recall, "valkey", project="shop")


def test_the_command_does_not_ask_the_local_api_about_another_store(tmp_path, monkeypatch):
    local = {
        "DATABASE_URL": "postgresql://127.0.0.1/own",
        "RUMEN_API_URL": "http://127.0.0.1:1",
        "RUMEN_API_TOKEN": "t",
    }
    monkeypatch.setattr(Settings, "local_endpoints", lambda _: local)
    monkeypatch.setattr(command, "request", lambda *_: (200, b'{"results": []}'))
    monkeypatch.setattr(command, "_search_here", lambda *_: {"results": ["from the store"]})
    for url, answer in [(local["DATABASE_URL"], []), ("postgresql://127.0.0.1/other", ["from the store"])]:
        monkeypatch.setenv("DATABASE_URL", url)
        assert command.search(load_settings(tmp_path), q="receipts") == {"results": answer}


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE memory_items SET archived = true WHERE id = %s",
        "UPDATE memory_items SET privacy_tags = '{health}' WHERE id = %s",
        "UPDATE memory_items SET content = 'The kettle needs descaling every month.' WHERE id = %s",
        "DELETE FROM memory_items WHERE id = %s",
        "UPDATE rumen.installation SET excluded_projects = ARRAY(SELECT project FROM memory_items WHERE id = %s)",
    ],
)
async def test_a_change_in_the_store_hides_the_memory_and_its_insight_at_once(keyless, recall, change):
    first, second = await keyless.add(WEBHOOKS[0], project="pay"), await keyless.add(WEBHOOKS[1], project="ship")
    [insight] = keyless.insights()
    assert set(await found(recall, "duplicate webhooks")) == {first, second, insight["id"]}

    keyless.site.sql(change, [first])
    assert await found(recall, "duplicate webhooks") == [second]
    await keyless.handle(first)
    assert "charged the customer" not in keyless.site.dump_of_rumen()


async def test_derived_text_is_found_but_is_never_a_signal(keyless, recall):
    site = keyless.site
    members = [await keyless.add(text, project=name) for text, name in zip(WEBHOOKS, ("pay", "ship"), strict=False)]
    frequencies = site.sql("SELECT * FROM rumen.frequencies ORDER BY term")
    derived = [
        await keyless.add(WEBHOOKS[2], source_type="doctrine"),
        await keyless.add(WEBHOOKS[3], source_type="consolidation_summary"),
    ]
    await keyless.add(WEBHOOKS[1] + " Again.", metadata=json.dumps({"rumen_insight_id": str(uuid4())}))
    [insight] = keyless.insights()
    assert insight["source_memory_ids"] == members
    assert [keyless.outcome(each, "extract")[0] for each in derived] == ["skipped", "skipped"]
    assert site.sql("SELECT * FROM rumen.frequencies ORDER BY term") == frequencies

    hits = await recall.search("duplicate webhooks")
    assert sorted(hit.kind for hit in hits) == ["doctrine", "insight", "memory", "memory", "summary"]
    [spanning] = (hit for hit in await recall.search("duplicate webhooks", project="pay") if hit.kind == "insight")
    assert spanning.sources == members

    assert site.value("SELECT count(*) FROM rumen.vectors_local") == 2
    await keyless.drain("embed")
    assert site.value("SELECT count(*) FROM rumen.vectors_local") == 5
    assert site.sql("SELECT FROM rumen.queue WHERE kind = 'embed'") == []
    session = await keyless.add(TELESCOPE, source_type="session_summary")
    assert await found(recall, "aligning a telescope") == [session]

    site.sql("UPDATE memory_items SET archived = true WHERE id = ANY (%s)", [derived])
    assert {hit.kind for hit in await recall.search("duplicate webhooks")} == {"insight", "memory"}


async def test_drafted_doctrine_is_found_until_it_is_rejected_or_loses_a_member(keyless, recall):
    site, members = keyless.site, await add_all(keyless, UNRELATED[:2])
    draft = site.value(
        "INSERT INTO doctrine_registry (status, title, doctrine_text, cluster_member_ids, member_content_hashes) "
        "VALUES ('drafted', 'Pin compilers', 'Pin the compiler version in each build.', %s, '{a,b}') RETURNING id",
        [members],
    )

    async def after(status):
        site.sql("UPDATE doctrine_registry SET status = %s", [status])
        await keyless.duty("index doctrine")
        return [(hit.id, hit.text[:10], hit.sources) for hit in await recall.search("compiler version")]

    assert await after("drafted") == [(draft, "Draft: Pin", members)]
    assert await after("rejected") == []
    assert await after("ratified") == []
    assert await after("drafted")
    site.sql("DELETE FROM memory_items WHERE id = %s", [members[0]])
    assert await found(recall, "compiler version") == []
    await keyless.handle(members[0])
    assert site.sql("SELECT FROM rumen.documents WHERE kind = 'doctrine'") == []


async def test_recall_boost_settles_a_close_call_and_may_be_absent(keyless, recall):
    await add_all(
        keyless,
        [
            "Ask the night porter at the north entrance for this week's gate code.",
            "Facilities sends a letter by post whenever the garage door or the gate gets another code.",
        ],
    )
    first, second, *_ = await found(recall, "gate code")
    keyless.site.sql("UPDATE memory_items SET recall_boost = 2 WHERE id = %s", [second])
    assert (await found(recall, "gate code"))[:2] == [second, first]

    keyless.site.sql("ALTER TABLE memory_items DROP recall_boost; DROP TABLE memory_recall_log")
    assert (await found(recall, "gate code"))[:2] == [first, second]
    assert await recall.cite([first]) == 0


async def test_searches_and_citations_are_logged_only_where_allowed(keyless, recall):
    site, (fern, typeface) = keyless.site, await add_all(keyless, [FERN, TYPEFACE])
    assert await found(recall, "serif typeface", log=False) == [typeface]
    await recall.search("watering the fern <private>at Lena's</private>")
    assert await recall.cite([fern, uuid4()]) == 1
    [row] = site.sql("SELECT * FROM memory_recall_log")
    assert (row["memory_id"], row["rank"], row["surface"], row["cited"]) == (fern, 1, "search", True)
    assert row["query_preview"].startswith("watering the fern")
    assert "Lena" not in row["query_preview"]
    assert site.sql("SELECT id FROM memory_items WHERE recall_count = 1 AND last_recalled_at IS NOT NULL") == [
        {"id": fern}
    ]

    site.sql("UPDATE rumen.installation SET writes = '{stamp}'")
    await recall.search("serif typeface")
    assert await recall.cite([typeface]) == 0
    assert site.sql("SELECT * FROM memory_recall_log") == [row]


async def test_a_paid_query_is_redacted_booked_and_stops_at_the_cap(site, model):
    env = model.openai_env | {"RUMEN_EMBEDDER": "openai"}
    async with open_bench(site, env) as bench, searching(bench) as recall:
        courier = await bench.add(COURIER)
        model.reset()
        for _ in range(2):
            assert await found(recall, "bicycle courier <private>of Lena</private>") == [courier]
        [request] = model.requests()
        assert "courier" in str(request["body"])
        assert "Lena" not in str(request["body"])
        assert [row["usd"] > 0 for row in site.json("spend") if row["pass"] == "search"] == [True]

        model.script("status", status=401, times=None)
        assert await found(recall, "courier parcels") == [courier]
    model.reset()
    async with open_bench(site, env | {"RUMEN_MAX_USD_PER_DAY": "0"}) as bench, searching(bench) as recall:
        assert await found(recall, "parcels before noon") == [courier]
        assert model.requests() == []
        assert (await recall.answer("parcels")).notice is None
    assert "keywords only, since the embedder has no key" in site.run("search", "parcels").stderr


async def test_the_command_asks_the_api_or_else_searches_by_itself(keyless):
    site, asked = keyless.site, []
    receipts = await keyless.add(RECEIPTS + " \x1b[2J")
    hit = dict.fromkeys(("id", "kind", "tier", "text", "score", "sources", "project", "created_at"), "from the API")

    class Api(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(parse_qs(urlsplit(self.path).query))
            self.send_response(200 if self.headers["Authorization"] == "Bearer right" else 401)
            self.end_headers()
            self.wfile.write(json.dumps({"results": [hit]}).encode())

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {"RUMEN_API_URL": f"http://127.0.0.1:{server.server_port}", "RUMEN_API_TOKEN": "right"}
        assert site.json("search", "a&b", "c", "--as-of", "2024-03-01", env=env) == [hit]
        assert "refused the token" in site.run("search", "a", env=env | {"RUMEN_API_TOKEN": "wrong"}).stderr
        server.shutdown()
    assert asked[0] == {"q": ["a&b c"], "limit": ["10"], "as_of": ["2024-03-01T00:00:00+00:00"]}

    shown = site.ok("search", "scanning receipts")
    assert shown.startswith(f"{receipts.hex[:8]} · memory · tier 2 · score 0.")
    assert "\x1b" not in shown
    assert site.value("SELECT memory_id FROM memory_recall_log") == receipts
    assert site.run("search", "receipts", "--as-of", "soon").returncode == 2


async def test_a_question_is_as_outdated_as_its_answer(bench):
    question = "Ana: Which cache do we use?"
    await converse(bench, month(1), question, "Ben: We use Redis for the cache.")
    await converse(bench, month(6), "Ana: We moved the cache to Valkey.")

    async with searching(bench) as recall:
        now, then = [await recall.search("which cache do we use", as_of=at) for at in (None, month(3))]

    assert "Valkey" in now[0].text
    assert [hit.outdated for hit in now + then if hit.text == question] == [True, False]
