"""Which server each role asks, and with which key."""

import pytest

from rumen.errors import BadInputError
from rumen.models import providers
from rumen.models.embedders import open_embedder
from rumen.models.failures import ModelRefusedError
from tests.models.support import Insight, insight_prompt
from tests.support.fixed_server import fixed_server

ISSUED = "sk-" + "proj-made-up"
LOCAL_WRITER = {"RUMEN_SYNTH_MODEL": "home-made", "RUMEN_MODEL_PRICE": "0,0"}
ELSEWHERE = "http://127.0.0.1:9/v1"


async def refusal(gateway, ledger):
    with pytest.raises(ModelRefusedError) as raised:
        await gateway.ask(insight_prompt(), Insight, ledger)
    return str(raised.value)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, "local"),
        ({"OPENAI_API_KEY": ISSUED}, "openai"),
        ({"OPENAI_API_KEY": ISSUED, "RUMEN_SYNTH_MODEL": "gpt-5-mini"}, "openai"),
        ({"OPENAI_API_KEY": ISSUED, "OPENAI_BASE_URL": "https://eu.api.openai.com/v1"} | LOCAL_WRITER, "openai"),
        ({"OPENAI_API_KEY": ISSUED, "OPENAI_BASE_URL": ELSEWHERE}, "local"),
        ({"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": ELSEWHERE}, "openai"),
        ({"OPENAI_API_KEY": "theirs", "OPENAI_BASE_URL": ELSEWHERE} | LOCAL_WRITER, "local"),
        ({"RUMEN_WRITER_URL": ELSEWHERE, "RUMEN_WRITER_KEY": "theirs"} | LOCAL_WRITER, "local"),
        ({"RUMEN_WRITER_URL": ELSEWHERE, "OPENAI_API_KEY": ISSUED} | LOCAL_WRITER, "openai"),
        ({"RUMEN_EMBEDDER_URL": ELSEWHERE}, "openai"),
    ],
)
def test_a_writers_key_does_not_choose_the_embedder(configure, variables, expected):
    assert providers.new_index_embedder(configure(**variables)) == expected


async def test_openais_key_goes_to_no_other_server(configure, connect, ledger):
    with fixed_server(401) as (url, requests):
        variables = {"OPENAI_API_KEY": ISSUED, "OPENAI_BASE_URL": url} | LOCAL_WRITER
        message = await refusal(connect(**variables), ledger)
    assert (len(requests), ISSUED in requests[0], "RUMEN_WRITER_KEY" in message) == (1, False, True)
    assert open_embedder("openai", configure(**variables)) is None


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "home-made"])
async def test_each_server_gets_its_own_key_and_no_other(configure, connect, ledger, monkeypatch, model):
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "Gateway-Key: shared-key\nauthorization: shared-key\nx-api-key: shared-key")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "shared-key")
    with fixed_server(401) as (writer, written), fixed_server(401) as (embedder, embedded):
        variables = LOCAL_WRITER | {"RUMEN_SYNTH_MODEL": model}
        variables |= dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "shared-key")
        variables |= dict.fromkeys(["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"], writer)
        variables |= {"RUMEN_WRITER_URL": writer, "RUMEN_WRITER_KEY": "writer-key"}
        variables |= {"RUMEN_EMBEDDER_URL": embedder, "RUMEN_EMBEDDER_KEY": "embedder-key"}
        assert "RUMEN_WRITER_KEY" in await refusal(connect(**variables), ledger)
        client = open_embedder("openai", configure(**variables))
        with pytest.raises(ModelRefusedError, match="RUMEN_EMBEDDER_KEY"):
            await client.embed(["a text"], ledger, urgent=True)
        await client.close()
    keys = ("shared-key", "writer-key", "embedder-key")
    assert [[key for key in keys if key in seen] for seen in written + embedded] == [["writer-key"], ["embedder-key"]]


@pytest.mark.parametrize("role", ["WRITER", "EMBEDDER"])
def test_a_key_with_no_address_is_refused(configure, role):
    with pytest.raises(BadInputError, match=f"set RUMEN_{role}_URL too"):
        configure(**{f"RUMEN_{role}_KEY": "a-key"})


async def test_a_redirect_is_not_followed(connect, writer_env, ledger):
    with fixed_server(401) as (other, requests), fixed_server(307, Location=other) as (url, _):
        message = await refusal(connect(**writer_env | {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": url}), ledger)
    assert (requests, "redirects" in message) == ([], True)
