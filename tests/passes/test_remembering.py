"""`rumen remember` on an attached store, whose own search needs a vector."""

import json

from tests.support.notes import WEBHOOKS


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
