"""What the sweep has to find."""

from tests.support.notes import WEBHOOKS

MARKER = "zanzibarite"


async def test_a_dead_letter_that_is_made_private_is_still_withdrawn(keyless, site):
    dead = await keyless.add(f"{MARKER}: {WEBHOOKS[0]}")
    await keyless.add(WEBHOOKS[1])
    site.sql("INSERT INTO rumen.dead_letters VALUES (%s, 'memory_items', 'handle', 'a fault')", [dead])
    site.sql("UPDATE memory_items SET privacy_tags = '{legal}' WHERE id = %s", [dead])
    await keyless.sweep()
    assert MARKER not in site.dump_of_rumen()
