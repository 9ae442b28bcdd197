import pytest

from rumen.db.connection import connect, fetch_column
from rumen.db.pool import open_store
from rumen.engine.plugin import outside_worker
from rumen.errors import BadInputError
from rumen.ops.replay.embedder import trial
from tests.support.site import settings_from


async def test_no_plan_is_kept_on_a_connection_that_a_pooler_shares(mnestra, pooled):
    if not pooled:
        pytest.skip("PgBouncer is not installed")
    store = mnestra()
    async with open_store(settings_from(store.site.env | pooled(store))) as pool, pool.transaction(live=True) as conn:
        for _ in range(8):
            assert await fetch_column(conn, "SELECT count(*) FROM pg_prepared_statements") == [0]


def test_the_url_that_mnestras_installer_writes_is_attached(mnestra, pooled):
    store = mnestra()
    urls = pooled(store) if pooled else {"DATABASE_URL": store.url, "RUMEN_REPLICATION_URL": store.url}
    store.site.env |= {name: f"{url}?pgbouncer=true&connection_limit=1" for name, url in urls.items()}
    store.site.ok("doctor")
    store.site.ok("attach", "--yes")
    assert len(store.slots()) == 1
    store.site.ok("detach")


@pytest.mark.parametrize("long_work", [False, True])
async def test_the_time_limit_holds_through_a_pooler(mnestra, pooled, long_work):
    if not pooled:
        pytest.skip("PgBouncer is not installed")
    store = mnestra()
    settings = settings_from(store.site.env | pooled(store) | {"RUMEN_DB_QUERY_TIMEOUT_MS": "700"})
    asked = "SELECT ARRAY[current_setting('statement_timeout'), current_setting('lock_timeout')]"
    expected = [["0", "700ms"] if long_work else ["700ms", "0"]]
    async with connect(settings, long_work=long_work) as conn:
        assert [await fetch_column(conn, asked) for _ in range(3)] == [expected] * 3
        async with conn.transaction():
            assert await fetch_column(conn, asked) == expected


async def test_a_dry_run_with_another_embedder_refuses_a_pooler(mnestra, pooled):
    if not pooled:
        pytest.skip("PgBouncer is not installed")
    store = mnestra()
    settings = settings_from(store.site.env | pooled(store))
    async with open_store(settings) as pool:
        with pytest.raises(BadInputError, match="direct address"):
            async with trial(outside_worker(settings, pool, lambda _: None), "none", print):
                pass
