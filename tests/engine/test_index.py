"""Documents that change while they are being embedded."""

from rumen.engine import embed
from tests.support.notes import WEBHOOKS


async def test_a_memory_forgotten_during_a_failing_request_does_not_stay_parked(keyless, site, monkeypatch):
    memory = site.insert(WEBHOOKS[0])

    async def failing(*_, **__):
        site.sql("UPDATE memory_items SET archived = true, is_active = false")
        await keyless.handle(memory)
        raise embed.NoVectorsError("the provider timed out")

    with monkeypatch.context() as patched:
        patched.setattr(embed, "embed", failing)
        await keyless.handle(memory, live=False)
    await keyless.drain("index")
    assert keyless.outcome(memory, "index") is None
