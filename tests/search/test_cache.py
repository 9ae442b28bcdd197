import pytest

from rumen.features.memories.extract import extract
from rumen.search import tiers
from tests.support.notes import TIME_ZONES, UNRELATED
from tests.support.searching import found, searching

VERSION = "SELECT sum(writes) AS version FROM rumen.index_writes"


@pytest.fixture
def rankings(monkeypatch):
    """Grows with each ranking that had to be worked out."""
    made, find = [], tiers.find
    monkeypatch.setattr(tiers, "find", lambda *arguments, **how: made.append(arguments) or find(*arguments, **how))
    return made


async def test_every_process_sees_each_write_and_forget(keyless, rankings):
    site, q = keyless.site, "timestamps in local time"
    first = await keyless.add(TIME_ZONES[0])
    async with searching(keyless) as one, searching(keyless) as other:

        async def agreed(text):
            [answer] = {frozenset(await found(recall, text)) for recall in (one, other, one, other)}
            return answer

        assert await agreed(q) == {first}
        assert len(rankings) == 2
        await one.write_log()
        await keyless.admit()
        assert await agreed(q) == {first}
        assert len(rankings) == 2

        site.sql("UPDATE memory_items SET archived = true WHERE id = %s", [first])
        assert await agreed(q) == set()
        await keyless.handle(first)
        second = await keyless.add(TIME_ZONES[1])
        assert await agreed(q) == {second}

        # Its text is indexed in one commit, and its vector in the next.
        receipts = site.insert(UNRELATED[5])
        await extract(keyless.ctx, [receipts], live=True)
        assert await agreed("tax paperwork deadline") == set()
        await keyless.handle(receipts)
        assert await agreed("tax paperwork deadline") == {receipts}


def test_writers_move_the_version_as_they_commit_and_never_wait(site):
    versions = set()
    with site.connect(autocommit=False) as early, site.connect(autocommit=False) as late:
        for _ in range(2):
            for conn in (early, late):
                conn.execute("SET LOCAL lock_timeout = '1s'; DELETE FROM rumen.documents")
            versions.add(site.value(VERSION))
            for conn in (late, early):
                conn.commit()
                versions.add(site.value(VERSION))
    assert versions == {None, 1, 2, 3, 4}
    assert site.value("SELECT count(*) FROM rumen.index_writes") == 2


async def test_a_cache_with_no_room_loses_no_memory(keyless, rankings, monkeypatch):
    monkeypatch.setattr(tiers, "CACHE_BYTES", 2)
    fern = await keyless.add(UNRELATED[0])
    async with searching(keyless) as recall:
        assert [await found(recall, "watering ferns") for _ in range(3)] == [[fern]] * 3
    assert len(rankings) == 3
