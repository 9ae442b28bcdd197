from collections.abc import Iterator

import pytest

from rumen.local import control
from tests.local.homes import Home


def _home(folders: pytest.TempPathFactory) -> Iterator[Home]:
    # Inside a folder that only its owner can enter, under a name that trips up careless quoting.
    home = Home(folders.mktemp("home") / "Zoë's home, 1")
    yield home
    control.stop(home.settings, purge=True)


@pytest.fixture
def home(kafka: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Home]:
    yield from _home(tmp_path_factory)


@pytest.fixture(scope="module")
def shared_home(kafka: None, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Home]:
    yield from _home(tmp_path_factory)


@pytest.fixture
def servers(shared_home: Home) -> Home:
    """Running servers, whatever state the module's last test left them in."""
    shared_home.start_servers()
    return shared_home
