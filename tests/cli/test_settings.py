from decimal import Decimal

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from rumen.errors import BadInputError
from rumen.local import saved
from rumen.local.throwaway import settings_from
from rumen.setting_sources import list_text
from rumen.settings import isolated_environment

EXCLUDE = "RUMEN_EXCLUDE_PROJECTS"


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


def read(home, content, **variables):
    (home / ".env").write_bytes(content if isinstance(content, bytes) else content.encode())
    return settings_from({"RUMEN_HOME": str(home)} | variables)


@pytest.mark.parametrize("end", ["", "\n", "\r\n", "\r", "  # kept from the provider\n"])
@pytest.mark.parametrize(
    ("line", "projects"),
    [
        ("{}=diary,health", ("diary", "health")),
        ("export {} = diary , health,", ("diary", "health")),
        ('{}="diary, health"', ("diary", "health")),
        ('{}=["diary","health"]', ("diary", "health")),
        ("""{}='["a, b", "$c"]'""", ("a, b", "$c")),
        ('{}="my diary"', ("my diary",)),
        ("{}=c#,#general,ann's notes,日记", ("c#", "#general", "ann's notes", "日记")),
        ("MINE=diary\n{}=${{MINE}},${{SHELLS}},${{UNSET:-tax}}", ("diary", "health", "tax")),
        ("{0}=diary\n{0}='diary'", ("diary",)),
        ("RUMEN_DATABASE_PASSWORD=x\nOTHER='a\nb'\n{}=diary", ("diary",)),
    ],
)
def test_exclusions_are_read_as_meant(tmp_path, line, projects, end):
    assert read(tmp_path, line.format(EXCLUDE) + end, SHELLS="health").exclude_projects == projects


@pytest.mark.parametrize(
    "line",
    [
        '{}="hunter2", "health"',
        "{}='hunter2','health'",
        '{}=hunter2,"health"',
        "{}=['hunter2','health']",
        "{}=[hunter2, health]",
        "{}=(hunter2 health)",
        '{}=["hunter2", 7]',
        "{}=hunter2;health",
        "{}=hunter2，health",
        "{}=hunter2 health",
        "{}=“hunter2”",
        "{}=hunter2, #health",
        "{}= #hunter2",
        '{}="hunter2',
        '{}="hunter2\nOTHER=health"',
        '{}=hunter2"',
        "{}=hunter2,${{UNSET}}",
        "{}=hunter2,$MINE",
        "{}=hunter2,\nhealth",
        "{}: hunter2",
        "{} hunter2",
        "{}",
        "set {}=hunter2",
        "$env:{}='hunter2'",
        "\ufeff{}=hunter2",
        "{0}=hunter2\n{0}=health",
        "{0}=hunter2\n{0}=",
        'OTHER="hunter2\n{}=health\nLAST=x"',
        "{}=hunter2,RUMEN_WRITES=none",
    ],
)
def test_a_line_that_cannot_be_read_as_meant_is_refused_by_its_number(tmp_path, line):
    with pytest.raises(BadInputError, match=r"\.env, line [34]\.") as raised:
        read(tmp_path, f"# mine\r\n\r\n{line.format(EXCLUDE)}\r\n")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (EXCLUDE, '"diary", "health"'),
        (EXCLUDE, "'diary'"),
        (EXCLUDE, "diary\nhealth"),
        (EXCLUDE, "${PRIVATE}"),
        (EXCLUDE, "diary # mine"),
        (EXCLUDE, "[" * 5000),
        ("RUMEN_WRITES", "none,links"),
        ("RUMEN_WRITES", "stamp links"),
        ("RUMEN_MODEL_PRICE", "1;2"),
        ("RUMEN_DB_QUERY_TIMEOUT_MS", "3000000000"),
    ],
    ids=lambda text: text[:25],
)
def test_a_variable_that_cannot_be_read_as_meant_is_refused(tmp_path, name, value):
    with pytest.raises(BadInputError, match=f"the environment. {name}"):
        read(tmp_path, "", **{name: value})


def test_every_list_may_be_a_json_array(tmp_path):
    settings = read(tmp_path, "", RUMEN_WRITES='["stamp"]', RUMEN_MODEL_PRICE="[0.1, 2]", **{EXCLUDE: '["a","b"]'})
    assert (settings.writes, settings.exclude_projects) == (("stamp",), ("a", "b"))
    assert settings.model_price == (Decimal("0.1"), 2)


@seed(1)
@settings(max_examples=200, deadline=None)
@given(st.lists(st.text("ab ,#$'\"[]{}\\;=\né", min_size=1, max_size=5), min_size=1, max_size=3))
def test_saved_exclusions_come_back_unchanged(tmp_path_factory, projects):
    home = tmp_path_factory.getbasetemp() / "saved-exclusions"
    saved.write(home, {EXCLUDE: list_text(projects)})
    assert settings_from({"RUMEN_HOME": str(home)}).exclude_projects == tuple(projects)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_that_is_not_utf8_is_refused(tmp_path, encoding):
    with pytest.raises(BadInputError, match="Save it again as UTF-8"):
        read(tmp_path, f"{EXCLUDE}={'santé' if encoding == 'cp1252' else 'diary'}\n".encode(encoding))


@pytest.mark.parametrize("make", [lambda path: path.mkdir(), lambda path: path.symlink_to("unmounted")])
def test_a_file_that_cannot_be_read_is_refused(tmp_path, make):
    make(tmp_path / ".env")
    with pytest.raises(BadInputError, match="cannot be read"):
        settings_from({"RUMEN_HOME": str(tmp_path)})


@pytest.mark.parametrize("in_file", [True, False])
@pytest.mark.parametrize(
    ("name", "near"),
    [
        ("RUMEN_EXCLUDED_PROJECTS", EXCLUDE),
        ("RUMEN_EXCLUDE", EXCLUDE),
        ("RUMEN_MAX_USD_PERDAY", "RUMEN_MAX_USD_PER_DAY"),
        ("RUMEN_DATABASE_URL", "DATABASE_URL"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_right_one(tmp_path, name, near, in_file):
    with pytest.raises(BadInputError, match=f"{name} is not a setting. Did you mean {near}?"):
        read(tmp_path, f"{name}=x") if in_file else read(tmp_path, "", **{name: "x"})


@pytest.mark.parametrize("name", ["RUMEN_PROMOTE_BATCH", "RUMEN_SWEEP_LIMIT", "RUMEN_API_SERVICE_HOST", "RUMEN_ZZZ"])
def test_other_programs_names_pass_in_the_environment_but_not_in_the_file(tmp_path, name):
    assert read(tmp_path, "", **{name: "1"}).model_fields_set == {"home"}
    with pytest.raises(BadInputError, match=f"line 1. {name} is not a setting"):
        read(tmp_path, f"{name}=1")


@pytest.mark.parametrize("line", ["RUMEN_HOME=/elsewhere", "EXCLUDE_PROJECTS=diary", "OPENAI_API_KEY=$MY_KEY"])
def test_a_line_that_would_have_no_effect_is_refused(tmp_path, line):
    with pytest.raises(BadInputError, match=line.partition("=")[0]):
        read(tmp_path, line)


@pytest.mark.parametrize(
    ("written", "value"), [("a#b$c", "a#b$c"), ('"a #b"', "a #b"), ("'${HOME}\\n'", "${HOME}\\n"), ("a #old", "a")]
)
def test_a_secret_keeps_its_signs(tmp_path, written, value):
    assert read(tmp_path, f"RUMEN_API_TOKEN={written}").api_token.get_secret_value() == value
