import asyncio
import signal
from pathlib import Path

import pytest

from benchmarks.model_server.client import StandIn
from rumen.pipeline.provision import start_capture
from rumen.store.database import connect
from tests.support.bench import open_bench
from tests.support.servers import running_servers


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--servers", type=Path, help="Use the stack running in this home instead of starting one.")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shared_servers(request, tmp_path_factory):
    with running_servers(tmp_path_factory.mktemp("servers"), request.config.getoption("--servers")) as servers:
        yield servers


@pytest.fixture
def site(shared_servers, tmp_path):
    """A migrated store that nothing captures."""
    with shared_servers.site(tmp_path) as site:
        yield site


@pytest.fixture
def streaming(site):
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
