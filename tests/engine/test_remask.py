"""Text that earlier rules let through is masked once the workers have the present ones."""

from unittest import mock
from uuid import UUID

from rumen.db import workers
from rumen.engine import remask
from rumen.features.graph import episodes
from rumen.features.vault import sync as vault_index
from tests.support.conversations import episode, month, say
from tests.support.notes import UNRELATED, WEBHOOKS

LEAK = "I changed the admin password to hunter2."


def tables_that_hold(site, word):
    names = site.sql(
        "SELECT oid::regclass::text AS name FROM pg_class WHERE relkind = 'r' "
        "AND relnamespace::regnamespace::text IN ('rumen', 'public')"
    )
    return {
        row["name"]
        for row in names
        if site.value(f"SELECT EXISTS (SELECT FROM {row['name']} t WHERE strpos(t::text, %s) > 0)", [word])
    }


async def test_what_earlier_rules_let_through_is_masked_once(bench, tmp_path):
    site = bench.site
    (tmp_path / "vault").mkdir()
    (tmp_path / "vault" / "Router.md").write_text(f"The router is in the hall. {LEAK}")
    said = ("We use Valkey.", LEAK)
    with mock.patch("rumen.text.credentials.stated_passwords", return_value=()):
        for text in (*UNRELATED, *(f"{LEAK} {each}" for each in WEBHOOKS[:2])):
            await bench.add(text)
        await vault_index.add(
            bench.ctx.store, vault_index.survey(tmp_path / "vault", "default", "global")[0], lambda _: None
        )
        leaky = await say(bench, *said, at=month(1), id="first")
        await say(bench, "We use Postgres.", at=month(2))
        summary = f"We moved the nightly export to the new server and checked each file. {LEAK}"
        session = site.value(
            "INSERT INTO memory_sessions (session_id, project, summary, messages_count, ended_at) "
            "VALUES ('s', 'shop', %s, 9, now() - interval '1 day') RETURNING id",
            [summary],
        )
        await bench.handle(session, feed="memory_sessions")
    kinds = "SELECT DISTINCT kind FROM rumen.documents WHERE strpos(text, %s) > 0"
    assert {row["kind"] for row in site.sql(kinds, ["hunter2"])} >= {"memory", "note", "turn", "session"}
    untouched = "SELECT id, arrival FROM rumen.documents WHERE text = ANY (%s) ORDER BY id"
    before = site.sql(untouched, [[*UNRELATED, "Alice: We use Postgres."]])

    await bench.duty(remask.NAME)

    assert tables_that_hold(site, "hunter2") == {"memory_items", "memory_sessions"}
    assert {row["kind"] for row in site.sql(kinds, ["password to [redacted]"])} >= {"memory", "note", "turn", "session"}
    assert site.sql(untouched, [[*UNRELATED, "Alice: We use Postgres."]]) == before
    assert (len(bench.insights()), site.value("SELECT count(*) FROM rumen.facts")) == (1, 2)
    async with bench.ctx.store.transaction() as conn:
        assert await episodes.add(conn, episode(*said, at=month(1), id="first")) == leaky
        assert await workers.claim_duties(conn, UUID(int=1), {remask.NAME: 0}) == []
