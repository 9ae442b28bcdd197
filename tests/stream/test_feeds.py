from psycopg.types.json import Jsonb

from tests.support.site import eventually

LESSON = "The webhook handler charged cards twice because Stripe retries deliveries. Deduplicate on the event id."
SUMMARY = "[user] The webhook handler charged cards twice again because Stripe retries deliveries.\n[assistant] ok"


def test_sessions_proposals_and_recalls_flow_from_their_tables(streaming, model):
    site = streaming
    site.start_worker(model.env | {"RUMEN_SESSION_QUIET_SECONDS": "1"})
    # The first sweep must be over, so that only change capture can bring what follows.
    eventually(lambda: site.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep'"))
    lesson = site.insert(LESSON, project="shop")
    session = site.value(
        "INSERT INTO memory_sessions (session_id, project, summary, messages_count, ended_at) "
        "VALUES ('s1', 'billing', %s, 5, now()) RETURNING id",
        [SUMMARY],
    )
    proposal = site.value("SELECT memory_propose('claude-web', 'Store money as integers in the smallest unit.')")
    site.sql("SELECT log_recall_hits(%s)", [Jsonb([{"memory_id": str(lesson)}] * 5)])
    site.sql("SELECT mark_recall_feedback(%s)", [Jsonb([str(lesson)])])
    eventually(lambda: site.value("SELECT rumen_processed_at FROM memory_sessions"))
    site.wait()

    [insight] = site.json("insights")
    assert (insight["signal_id"], insight["source_memory_ids"]) == (str(session), [str(lesson)])
    assert site.value("SELECT status FROM memory_inbox") == "promoted"
    assert site.value("SELECT recall_boost::float8 FROM memory_items WHERE id = %s", [lesson]) == 1.442
    steps = {(step["stage"], step["outcome"]) for step in site.json("why", session, proposal, lesson)}
    assert steps >= {("stamp", "done"), ("promote", "done"), ("reinforce", "done")}

    # A burst and the purges cost no call, and Rumen's own writes come back without making work.
    site.sql("INSERT INTO memory_recall_log (memory_id) SELECT %s FROM generate_series(1, 2000)", [lesson])
    site.wait()
    assert site.value("SELECT recall_boost FROM memory_items WHERE id = %s", [lesson]) == 2
    site.sql("DELETE FROM memory_recall_log; DELETE FROM memory_inbox")
    site.wait()
    assert [request["task"] for request in model.requests()].count("verdict") == 1
    assert model.counts().calls == 2
    # A recall that follows the purge shows that its notices have been read.
    other = site.insert("Keep migrations separate from deploys.")
    site.sql("INSERT INTO memory_recall_log (memory_id) VALUES (%s)", [other])
    site.wait()
    assert site.sql("SELECT reason FROM rumen.dead_letters") == []
