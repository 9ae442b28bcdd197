import pytest

from rumen.errors import BadInputError
from rumen.local.throwaway import settings_from
from rumen.settings import isolated_environment


def test_the_file_is_read_as_people_save_it_and_the_environment_wins(tmp_path):
    (tmp_path / ".env").write_bytes(b"\xef\xbb\xbfRUMEN_EXCLUDE_PROJECTS=a, b\r\n\r\nRUMEN_MAX_LLM_CALLS_SOFT=1\r\n")
    settings = settings_from({"RUMEN_HOME": str(tmp_path), "RUMEN_MAX_LLM_CALLS_SOFT": "7"})
    assert (settings.exclude_projects, settings.max_llm_calls_soft) == (("a", "b"), 7)


@pytest.mark.parametrize(
    "name", ["RUMEN_MAX_LLM_CALLS_HARD", "RUMEN_EMBEDDER", "RUMEN_WRITES", "GRAPH_INFERENCE_THRESHOLD"]
)
def test_a_bad_value_is_named_but_not_repeated(tmp_path, name):
    with pytest.raises(BadInputError, match=name) as raised:
        settings_from({"RUMEN_HOME": str(tmp_path), name: "hunter2"})
    assert "hunter2" not in str(raised.value)


def test_isolation_drops_every_database_broker_and_key(tmp_path, monkeypatch):
    named = ["DATABASE_URL", "SUPABASE_DB_URL", "PGHOST", "RUMEN_KAFKA_URL", "OPENAI_API_KEY", "anthropic_api_key"]
    for name in named:
        monkeypatch.setenv(name, "theirs")
    env = isolated_environment(tmp_path)
    assert "theirs" not in env.values()
    assert (env["RUMEN_HOME"], "PATH" in env) == (str(tmp_path), True)
