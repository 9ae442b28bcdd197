from contextlib import ExitStack

import pytest

from tests.attach.stores import PGBOUNCER, mnestra_store, pgbouncer


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def mnestra(kafka, shared_servers, tmp_path_factory, cleanup):
    """Makes a store at a level, with or without the original Rumen's tables."""

    def make(level="036", *, original=False):
        folder = tmp_path_factory.mktemp("mnestra")
        return cleanup.enter_context(mnestra_store(shared_servers, folder, level, original=original))

    return make


@pytest.fixture
def pooled(cleanup):
    """Puts a store behind PgBouncer, and returns the settings that go through it. None if it is not installed."""
    if not PGBOUNCER:
        return None
    return lambda store: {"DATABASE_URL": cleanup.enter_context(pgbouncer(store)), "RUMEN_REPLICATION_URL": store.url}


@pytest.fixture
def outside(shared_servers, tmp_path):
    """An empty database with pgvector. With no address for Connect, attach leaves the slot to `rumen up`."""
    with shared_servers.site(tmp_path, migrated=False, kafka=False) as site:
        site.sql("CREATE EXTENSION vector")
        yield site
