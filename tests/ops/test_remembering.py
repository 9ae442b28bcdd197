"""`rumen remember` on an attached store, whose own search needs a vector."""

import asyncio
import json

from rumen.api.services import open_services
from tests.support.notes import WEBHOOKS
from tests.support.site import settings_from


def test_it_stores_a_vector_or_nothing(site, model):
    site.sql("UPDATE rumen.installation SET owns_store = false")
    site.sql("DELETE FROM rumen.migrations WHERE name LIKE 'store/%'")
    no_key = site.run("remember", WEBHOOKS[0])
    tagged = site.run("remember", WEBHOOKS[0], "--tag", "legal", env=model.openai_env)
    assert (no_key.returncode, "OPENAI_API_KEY" in no_key.stderr) == (1, True)
    assert (tagged.returncode, "private" in tagged.stderr) == (1, True)
    assert (site.sql("SELECT * FROM memory_items"), model.requests()) == ([], [])

    site.ok("remember", f"{WEBHOOKS[0]} password=hunter2hunter2", env=model.openai_env)
    assert site.value("SELECT vector_dims(embedding) FROM memory_items") == 1536
    assert "hunter2" not in json.dumps(model.requests())


async def test_the_server_holds_no_transaction_while_it_waits_for_the_vector(site, model):
    site.sql("UPDATE rumen.installation SET owns_store = false")
    site.sql("DELETE FROM rumen.migrations WHERE name LIKE 'store/%'")
    async with open_services(settings_from(site.env | model.openai_env)) as services:
        with model.holding():
            remembered = asyncio.create_task(services.remember(WEBHOOKS[0]))
            await asyncio.to_thread(model.wait_until, lambda counts: counts.held)
            held = site.sql(
                "SELECT query FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'in transaction'"
            )
        assert ((await remembered).added, held) == (True, [])
