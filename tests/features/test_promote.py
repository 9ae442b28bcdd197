import asyncio
import json
from uuid import UUID

import psycopg
import pytest
from psycopg.types.json import Jsonb

from benchmarks.model_server.embeddings import embedding
from rumen.engine.paid.calls import run_call
from rumen.engine.sweep import outstanding
from rumen.registry import FEEDS
from tests.support.bench import open_bench

FEED = "memory_inbox"
RULE = "Make every webhook handler idempotent, because providers retry deliveries and send some of them twice."
REWORDED = "Make each webhook handler idempotent, because providers retry deliveries and send some of them twice."
RULES = [
    "Store money as integers in the smallest unit.",
    "Keep database migrations separate from deploys.",
    "Prefer boring technology for anything on call.",
    "Write the failing test before touching a flaky parser.",
]


def insert_proposal(site, text=RULE, agent="claude-web", project="shop", metadata=None):
    return site.value(
        "INSERT INTO memory_inbox (text, source_agent, project_hint, metadata) VALUES (%s, %s, %s, %s) RETURNING id",
        [text, agent, project, Jsonb({} if metadata is None else metadata)],
    )


def row(site, proposal):
    return site.sql("SELECT *, metadata -> 'rumen' AS audit FROM memory_inbox WHERE id = %s", [proposal])[0]


async def propose(bench, *arguments, **options):
    proposal = insert_proposal(bench.site, *arguments, **options)
    await bench.handle(proposal, feed=FEED)
    await bench.settle()
    return row(bench.site, proposal)


async def unfinished(bench):
    async with bench.ctx.store.transaction() as conn:
        return [row.id for row in await outstanding(conn, [FEEDS[FEED]])]


def statuses(site):
    return [each["status"] for each in site.sql("SELECT status FROM memory_inbox ORDER BY created_at")]


async def test_a_lasting_principle_becomes_a_memory_with_its_audit_trail(bench, site, model):
    given = {"url": "chat/1", "note": "<private>hunter2</private>"}
    done = await propose(bench, f" {RULE} <private>hunter2</private>", " Claude-Web ", " shop ", given)

    [memory] = site.sql("SELECT * FROM memory_items")
    assert (done["status"], done["promoted_memory_id"]) == ("promoted", memory["id"])
    assert (memory["content"], memory["project"]) == (f"{RULE} [redacted]", "shop")
    assert (memory["source_agent"], memory["source_type"], memory["category"]) == ("claude-web", "decision", None)
    assert memory["metadata"] == {
        "inbox_id": str(done["id"]),
        "promoted_by": "rumen-promotion",
        "promoted_at": done["audit"]["promoted_at"],
        "kitchen_rationale": "It would hold in another project.",
        "proposal_metadata": {"url": "chat/1", "note": "[redacted]"},
        "had_private_content": True,
    }
    assert done["metadata"] == given | {"rumen": done["audit"]}
    assert "hunter2" not in json.dumps(model.requests())

    await bench.handle(done["id"], feed=FEED)
    await bench.sweep()
    await bench.duty("drop indexed proposals")
    assert bench.outcome(done["id"], "promote") == ("done", f"promoted to memory {memory['id'].hex[:8]}")
    assert (model.counts().calls, site.sql("SELECT 1 FROM rumen.proposals"), await unfinished(bench)) == (1, [], [])


async def test_a_recipe_is_rejected_with_the_reason(bench, site):
    done = await propose(bench, "The crash is in checkout.py:214 since v2.3.1.")
    assert (done["rejection_reason"], done["audit"]["kitchen_rationale"]) == (
        "recipe-level",
        "It names a line or a version.",
    )
    assert done["audit"].keys() >= {"rejected_at", "run_id"}
    assert site.sql("SELECT 1 FROM memory_items") == []


async def test_a_wholly_private_proposal_is_rejected_with_no_key(keyless):
    done = await propose(keyless, "<private>all of it</private>")
    assert (done["rejection_reason"], done["audit"]["check"]) == ("oversize", "empty-after-redaction")


async def test_the_same_text_in_another_project_is_promoted(bench, site):
    await bench.add(RULE, project="other")
    done = await propose(bench)
    assert site.value("SELECT project FROM memory_items WHERE id = %s", [done["promoted_memory_id"]]) == "shop"


@pytest.mark.parametrize("project", ["shop", "other"])
async def test_a_text_that_the_store_would_refuse_is_a_duplicate_at_once(bench, site, model, project):
    if project == "other":
        site.sql("CREATE UNIQUE INDEX ON memory_items (content_hash) WHERE is_active")
    memory = await bench.add(RULE, project=project)
    done = await propose(bench)
    assert (done["rejection_reason"], UUID(done["audit"]["matched_memory_id"])) == ("duplicate", memory)
    assert model.counts().calls == 0


@pytest.mark.parametrize("embedder", ["local", "none"])
async def test_the_embedded_store_finds_duplicates_in_its_index(site, model, embedder):
    async with open_bench(site, model.env | {"RUMEN_EMBEDDER": embedder}) as bench:
        memory = await bench.add(RULE, project="shop")
        done = await propose(bench, REWORDED)
        assert done["rejection_reason"] in ("duplicate", "near-duplicate")
        assert UUID(done["audit"]["matched_memory_id"]) == memory
        assert (await propose(bench, REWORDED, project="blog"))["status"] == "promoted"


async def test_two_wordings_that_arrive_together_make_one_memory(bench, site):
    await bench.handle(insert_proposal(site), insert_proposal(site, REWORDED), feed=FEED)
    await bench.settle()
    assert statuses(site) == ["promoted", "rejected"]


async def test_an_attached_store_needs_a_vector_and_is_compared_by_its_own(site, model):
    site.sql("UPDATE rumen.installation SET owns_store = false")
    site.sql("ALTER TABLE memory_items DROP content_hash")
    site.insert(RULE, project="shop", embedding=str(embedding(RULE).tolist()))
    env = model.env | {"RUMEN_WRITES": "promote", "RUMEN_EMBEDDER": "none"}
    async with open_bench(site, env) as bench:
        close, fresh = await propose(bench, REWORDED), await propose(bench, RULES[0])
        assert (await propose(bench))["rejection_reason"] == "duplicate"
        assert "OPENAI_API_KEY" in bench.outcome(fresh["id"], "promote")[1]
        assert (fresh["status"], model.counts().calls, await unfinished(bench)) == ("pending", 0, [])
    async with open_bench(site, env | model.openai_env) as bench:
        await bench.drain("promote")
    assert row(site, close["id"])["rejection_reason"] == "near-duplicate"
    assert site.value("SELECT vector_dims(embedding) FROM memory_items WHERE content = %s", [RULES[0]]) == 1536
    assert model.counts().embedding_inputs == 2


async def test_a_proposers_metadata_controls_nothing_and_blocks_nobody(bench, site):
    forged = {"last_claimed_at": "soon", "attempts": 99, "promoted_at": "2999-01-01T00:00:00Z", "rejected_at": "x"}
    ids = [
        insert_proposal(site, text, metadata=metadata)
        for text, metadata in zip(RULES, [{"rumen": forged}, {"rumen": 7}, ["a list"], {}], strict=True)
    ]
    await bench.sweep()
    assert statuses(site) == ["promoted"] * 4
    assert row(site, ids[0])["audit"].keys() == {"run_id", "last_claimed_at", "promoted_at"}
    assert row(site, ids[2])["metadata"]["proposal_metadata"] == ["a list"]


async def test_a_missing_key_an_outage_or_a_hang_costs_no_attempt(site, model):
    async with open_bench(site) as keyless:
        proposal = (await propose(keyless))["id"]
        assert "ANTHROPIC_API_KEY" in keyless.outcome(proposal, "promote")[1]
    env = model.env | {"RUMEN_PROMOTE_MAX_ATTEMPTS": "1"}
    async with open_bench(site, env | {"RUMEN_LLM_TIMEOUT_MS": "200"}) as bench:
        for mode in ("status", "hang", "disconnect"):
            model.script(mode, times=None)
            bench.skip_waits()
            await bench.settle()
        assert (statuses(site), site.value("SELECT attempts FROM rumen.tasks")) == (["pending"], 0)
    model.clear_scripts()
    async with open_bench(site, env) as bench:
        bench.skip_waits()
        await bench.settle()
    assert statuses(site) == ["promoted"]


async def test_unusable_verdicts_never_promote_and_end_in_a_rejection(site, model):
    model.script("literal", times=None, reply={"items": [{"key": "0", "verdict": "maybe", "rationale": ""}]})
    async with open_bench(site, model.env | {"RUMEN_PROMOTE_MAX_ATTEMPTS": "6"}) as bench:
        proposal = (await propose(bench))["id"]
        for _ in range(7):
            bench.skip_waits()
            await bench.settle()
    done = row(site, proposal)
    assert (done["rejection_reason"], done["audit"]["attempts"], model.counts().calls) == ("attempts-exhausted", 6, 6)
    assert site.sql("SELECT 1 FROM rumen.tasks") == []


async def test_the_cap_is_exact_under_parallel_calls_and_lifts_after_a_day(site, model):
    async with open_bench(site, model.env | {"RUMEN_PROMOTE_RATE_CAP_24H": "2"}) as bench:
        calls = []
        for text in RULES:
            await bench.handle(insert_proposal(site, text), feed=FEED)
            calls += await bench.admit()
        with model.holding():
            running = asyncio.gather(*(run_call(bench.ctx, call) for call in calls))
            await asyncio.to_thread(model.wait_until, lambda counts: counts.held == 4)
        await running
        await bench.drain("promote")
        assert sorted(statuses(site)) == ["pending", "pending", "promoted", "promoted"]
        assert site.value("SELECT count(*) FROM rumen.queue WHERE due_at > now() + interval '23 hours'") == 2
        assert (await propose(bench, agent="grok-web"))["status"] == "promoted"

        site.sql(
            "UPDATE memory_inbox SET metadata = jsonb_set(metadata, '{rumen,promoted_at}', "
            "to_jsonb(now() AT TIME ZONE 'UTC' - interval '25 hours')) WHERE status = 'promoted'"
        )
        await bench.drain("promote")
    assert (statuses(site), model.counts().calls) == (["promoted"] * 5, 5)


async def test_one_agents_backlog_does_not_hold_up_another(site, model):
    async with open_bench(site, model.env | {"RUMEN_MAX_LLM_CALLS_HARD": "1", "RUMEN_EMBEDDER": "none"}) as bench:
        backlog = [insert_proposal(site, f"{RULES[n % 4]} Case {n}.") for n in range(12)]
        other = insert_proposal(site, agent="grok-web")
        await bench.handle(*backlog, other, feed=FEED)
        await bench.settle()
    assert (row(site, other)["status"], model.counts().calls) == ("promoted", 1)


async def test_observing_records_verdicts_and_catches_up_without_paying_again(site, model):
    async with open_bench(site, model.env | {"RUMEN_WRITES": "none"}) as observer:
        good, bad = await propose(observer), await propose(observer, agent="cli")
        assert observer.outcome(good["id"], "promote")[1].startswith("would promote it to a decision in shop")
        assert observer.outcome(bad["id"], "promote")[1].startswith("would reject it as invalid-source-agent")
        assert (statuses(site), good["metadata"], await unfinished(observer)) == (["pending"] * 2, {}, [])
    async with open_bench(site, model.env) as bench:
        await bench.sweep()
    assert (statuses(site), model.counts().calls) == (["promoted", "rejected"], 1)


@pytest.mark.parametrize(
    ("change", "left"),
    [
        ("UPDATE memory_inbox SET status = 'rejected'", ["rejected"]),
        ("UPDATE memory_inbox SET text = 'Pin the parser to 1.2.3.'", ["rejected"]),
        ("DELETE FROM memory_inbox", []),
    ],
)
async def test_a_change_during_the_call_wins_over_the_verdict(bench, site, model, change, left):
    await bench.handle(insert_proposal(site), feed=FEED)
    with model.holding():
        settling = asyncio.create_task(bench.settle())
        await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
        site.sql(change)
    await settling
    assert (statuses(site), site.sql("SELECT 1 FROM memory_items"), await unfinished(bench)) == (left, [], [])
    assert site.sql("SELECT 1 FROM rumen.proposals UNION ALL SELECT 1 FROM rumen.tasks") == []


async def test_an_excluded_project_reaches_no_provider(site, model):
    async with open_bench(site, model.env | model.openai_env | {"RUMEN_EXCLUDE_PROJECTS": "shop"}) as bench:
        assert (await propose(bench))["status"] == "pending"
    assert model.requests() == []


def test_memory_propose_trims_and_refuses_as_mnestra_does(site):
    added = row(site, site.value("SELECT memory_propose(' Grok-Web ', E' a rule\\n', '  ')"))
    assert (added["source_agent"], added["text"], added["project_hint"]) == ("grok-web", "a rule", None)
    refusals = {
        "'cli', 'a'": "invalid_source_agent",
        "'grok-web', ' '": "empty_text",
        "'grok-web', repeat('a', 4001)": "text_too_long",
        "'grok-web', 'a', repeat('p', 129)": "project_hint_too_long",
        "'grok-web', 'a', NULL, '[]'": "metadata_not_object",
        "'grok-web', 'a', NULL, jsonb_build_object('a', repeat('a', 8192))": "metadata_too_large",
    }
    for arguments, refusal in refusals.items():
        with pytest.raises(psycopg.errors.RaiseException, match=f"MEMORY_PROPOSE_REJECTED: {refusal}"):
            site.sql(f"SELECT memory_propose({arguments})")


def test_match_memories_finds_live_close_memories_of_the_project(site):
    def insert(text, **columns):
        return site.insert(text, embedding=str(embedding(text).tolist()), **{"project": "shop"} | columns)

    close = insert(REWORDED)
    insert(RULES[0]), insert(RULE, archived=True), insert(f"{RULE} ", project="blog"), site.insert("No vector.")
    found = site.sql("SELECT * FROM match_memories(%s, 0.88, 3, 'shop')", [str(embedding(RULE).tolist())])
    assert [(each["id"], each["similarity"] < 0.95) for each in found] == [(close, True)]
