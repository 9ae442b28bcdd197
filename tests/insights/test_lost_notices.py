"""The broker may be away just when a commit calls for more work."""

from uuid import UUID

import pytest

from rumen.db import workers
from rumen.engine import sweep
from tests.support.notes import WEBHOOKS


async def test_work_that_could_not_be_announced_makes_the_sweep_due(keyless, site, monkeypatch):
    gone, *_ = [await keyless.add(text) for text in WEBHOOKS[:3]]

    async def sweep_is_due():
        async with keyless.ctx.store.transaction() as conn:
            return bool(await workers.claim_duties(conn, UUID(int=1), {sweep.NAME: 600}))

    async def away(rows, *, live):
        raise TimeoutError

    await sweep_is_due()
    site.sql("DELETE FROM memory_items WHERE id = %s", [gone])
    with monkeypatch.context() as patched:
        patched.setattr(keyless, "notify", away)
        with pytest.raises(TimeoutError):
            await keyless.handle(gone)
    await keyless.handle(gone)
    await keyless.settle()
    assert keyless.insights() or await sweep_is_due()
