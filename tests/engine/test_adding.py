from uuid import uuid4

import pytest

from rumen.engine.add_memory import HasToWaitError, add_memory, command_context, store_vector
from tests.support.site import settings_from

TEXT = "Retry only what is safe to repeat."


async def add(conn, vector=None):
    fields = {
        "space": "default",
        "project": "shop",
        "source_type": "fact",
        "metadata": {"a": 1},
        "source_agent": "claude-web",
    }
    return await add_memory(conn, id=uuid4(), content=TEXT, vector=vector, **fields)


@pytest.mark.parametrize("old_schema", [False, True])
async def test_a_text_is_added_once(site, conn, old_schema):
    if old_schema:
        site.sql("ALTER TABLE memory_items DROP content_hash, DROP source_agent, DROP privacy_tags")
    added = await add(conn)
    assert await add(conn) is None
    assert site.sql("SELECT id, category, metadata FROM memory_items") == [
        {"id": added, "category": None, "metadata": {"a": 1}}
    ]


async def test_only_an_attached_store_insists_on_a_vector(site, conn, model):
    async with command_context(site.settings) as ctx:
        assert await store_vector(ctx, TEXT, space="default", pass_name="answer") is None
        site.sql("UPDATE rumen.installation SET owns_store = false")
        with pytest.raises(HasToWaitError, match="OPENAI_API_KEY"):
            await store_vector(ctx, TEXT, space="default", pass_name="answer")

    async with command_context(settings_from(site.env | model.openai_env | {"RUMEN_MAX_USD_PER_DAY": "0"})) as ctx:
        with pytest.raises(HasToWaitError, match="RUMEN_MAX_USD_PER_DAY"):
            await store_vector(ctx, TEXT, space="default", pass_name="answer")

    async with command_context(settings_from(site.env | model.openai_env)) as ctx:
        await add(conn, await store_vector(ctx, TEXT, space="default", pass_name="answer"))
        model.script("status", status=503)
        with pytest.raises(HasToWaitError):
            await store_vector(ctx, TEXT, space="default", pass_name="answer")
    assert site.value("SELECT vector_dims(embedding) FROM memory_items") == 1536
    assert site.value("SELECT usd FROM rumen.spend WHERE pass = 'answer'") > 0
