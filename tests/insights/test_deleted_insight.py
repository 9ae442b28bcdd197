"""Outside clients may delete insights, or the jobs that own them."""

from tests.support.notes import WEBHOOKS


async def test_a_pattern_whose_insight_was_deleted_can_still_grow(bench, site):
    ids = [await bench.add(text) for text in WEBHOOKS[:3]]
    site.sql("DELETE FROM rumen_jobs")
    ids.append(await bench.add(WEBHOOKS[3]))
    assert [(each["source_memory_ids"], each["method"]) for each in bench.insights()] == [(ids, "model")]
