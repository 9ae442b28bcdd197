import pytest

from tests.support.api import Api
from tests.support.issuer import running_issuer


@pytest.fixture
def api(site):
    client = Api(site)
    yield client
    client.close()


@pytest.fixture
def issuer():
    with running_issuer() as server:
        yield server
