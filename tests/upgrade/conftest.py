import pytest

from tests.upgrade.release import install


@pytest.fixture(scope="session")
def release(kafka, tmp_path_factory):
    return install(tmp_path_factory.mktemp("release"))
