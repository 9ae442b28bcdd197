"""Episodes for tests, and the graph that they leave."""

from datetime import UTC, datetime

from rumen.features.graph import episodes
from rumen.text.episodes import Episode


def month(number):
    return datetime(2024, number, 1, tzinfo=UTC)


def episode(*texts, at=None, speaker="Alice", **fields):
    return Episode(messages=[{"speaker": speaker, "text": text, "at": at} for text in texts], **fields)


async def submit(bench, *texts, **options):
    """Stores and handles an episode, and leaves its model work waiting."""
    async with bench.ctx.store.transaction() as conn:
        episode_id = await episodes.add(conn, episode(*texts, **options))
    await bench.handle(episode_id, feed="episodes")
    return episode_id


async def say(bench, *texts, **options):
    episode_id = await submit(bench, *texts, **options)
    await bench.settle()
    return episode_id


async def forget(bench, episode_id):
    async with bench.ctx.store.transaction() as conn:
        assert await episodes.forget(conn, episode_id)
    await bench.handle(episode_id, feed="episodes")
    await bench.settle()


def periods(site):
    """Each fact with the months in which it began and ended."""
    rows = site.sql(
        "SELECT text, extract(month FROM t_valid AT TIME ZONE 'UTC')::int AS began, "
        "extract(month FROM t_invalid AT TIME ZONE 'UTC')::int AS ended FROM rumen.facts ORDER BY t_valid, text"
    )
    return [tuple(row.values()) for row in rows]
