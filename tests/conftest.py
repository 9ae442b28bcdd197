import asyncio
import os
import signal
from pathlib import Path

import pytest

from benchmarks.model_server.client import StandIn
from rumen.db.connection import connect
from rumen.stream.capture.provision import start_capture
from tests.support.bench import open_bench
from tests.support.servers import running_servers

# `make clients` installs an environment for the first, and `make cluster` has the time for the second.
collect_ignore = ["clients", "cluster"]


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Or each of the hundreds of commands that tests run would compile Rumen afresh.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption("--servers", type=Path, help="Use the stack running in this home instead of starting one.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "kafka" in item.fixturenames:
            item.add_marker("kafka")
    # The longest files start first, so that no process is left to finish one alone.
    items.sort(key=lambda item: item.path.parent.name not in ("upgrade", "faults", "apart"))


@pytest.fixture(scope="session")
def kafka():
    """Says that a test needs Kafka and Connect, shared or its own. `make quick` leaves out those that do."""


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared_servers(request, tmp_path_factory):
    """Postgres, with Kafka and Connect only if a selected test needs them."""
    kafka = any({"kafka", "shared_servers"} <= set(item.fixturenames) for item in request.session.items)
    started_home = request.config.getoption("--servers")
    with running_servers(tmp_path_factory.mktemp("servers"), started_home, kafka=kafka) as servers:
        yield servers


@pytest.fixture
def site(request, shared_servers, tmp_path):
    """A migrated store that nothing captures. It has Kafka's address only if the test uses `kafka`."""
    with shared_servers.site(tmp_path, kafka="kafka" in request.fixturenames) as site:
        yield site


@pytest.fixture
def bare(request, shared_servers, tmp_path):
    """As `site`, but an empty database."""
    with shared_servers.site(tmp_path, migrated=False, kafka="kafka" in request.fixturenames) as site:
        # The role is called rumen, so that schema would come first.
        site.sql(f"ALTER DATABASE {site.settings.namespace} SET search_path = public")
        yield site


@pytest.fixture
def streaming(kafka, site):
    """A store whose changes reach Kafka. No worker has been started."""
    asyncio.run(start_capture(site.settings))
    return site


@pytest.fixture
def store(site):
    return site.settings


@pytest.fixture
async def conn(store):
    async with connect(store) as connection:
        yield connection


@pytest.fixture
def rumen(site):
    return site.run


@pytest.fixture(scope="session")
def shared_model():
    with StandIn() as server:
        yield server


@pytest.fixture
def model(shared_model):
    shared_model.reset()
    return shared_model


@pytest.fixture
async def keyless(site):
    async with open_bench(site) as bench:
        yield bench


@pytest.fixture
async def bench(site, model):
    """With the stand-in as the writing model."""
    async with open_bench(site, model.env) as bench:
        yield bench
