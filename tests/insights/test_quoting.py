"""A source that was made private is not quoted, even before a worker has acted on it."""

import pytest

from tests.support.notes import WEBHOOKS

MARKER = "zanzibarite"


@pytest.mark.parametrize("change", ["privacy_tags = '{legal}'", "archived = true, is_active = false"])
async def test_a_source_whose_withdrawal_is_still_queued_is_not_quoted(keyless, site, change):
    gone = await keyless.add(f"{MARKER}: {WEBHOOKS[0]}")
    site.sql(f"UPDATE memory_items SET {change} WHERE id = %s", [gone])
    left = [await keyless.add(text) for text in WEBHOOKS[1:3]]
    assert not any(MARKER in each["insight_text"] for each in keyless.insights())
    await keyless.sweep()
    assert [each["source_memory_ids"] for each in keyless.insights()] == [left]
