import os
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import pytest

from benchmarks.model_server.client import StandIn
from rumen.models.gateway import Gateway, open_gateway
from rumen.settings import Settings, isolated_environment, load_settings
from tests.models.support import Ledger

Configure = Callable[..., Settings]


@pytest.fixture(scope="package")
def model_server() -> Iterator[StandIn]:
    with StandIn() as server:
        yield server


@pytest.fixture
def stand_in(model_server: StandIn) -> StandIn:
    model_server.reset()
    return model_server


@pytest.fixture
def ledger() -> Ledger:
    return Ledger()


@pytest.fixture
def configure(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Configure:
    """Settings from these variables alone. The SDKs never see them, except through the settings."""
    for name in os.environ.keys() - isolated_environment(tmp_path).keys():
        monkeypatch.delenv(name)

    def settings(**variables: str) -> Settings:
        lines = (f'{name}="{value}"\n' for name, value in variables.items())
        (tmp_path / ".env").write_text("".join(lines), encoding="utf-8")
        return load_settings(tmp_path)

    return settings


@pytest.fixture(params=["claude-haiku-5-5", "gpt-6-luna"])
def writer_env(request: pytest.FixtureRequest, stand_in: StandIn) -> dict[str, str]:
    """Runs a test through each SDK."""
    return stand_in.env | stand_in.openai_env | {"RUMEN_SYNTH_MODEL": request.param}


@pytest.fixture
async def connect(configure: Configure) -> AsyncIterator[Callable[..., Gateway]]:
    opened: list[Gateway] = []

    def gateway(**variables: str) -> Gateway:
        opened.append(open_gateway(configure(**variables)))
        return opened[-1]

    yield gateway
    for each in opened:
        await each.close()


@pytest.fixture
def gateway(connect: Callable[..., Gateway], writer_env: dict[str, str]) -> Gateway:
    return connect(**writer_env)
