"""Which table is recognised, and what each preset makes of its rows, odd ones included."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from rumen.ops.attach.sources import files
from rumen.ops.attach.sources.presets import PRESETS
from tests.attach.libraries import SHAPES, create, examined
from tests.attach.stores import Mnestra

MAPPINGS = {preset.file: preset.load().mapping for preset in PRESETS}


def read(site, shape, field, rows):
    """The field for each of these rows."""
    found = []
    with site.connect(autocommit=False) as conn:
        conn.execute("SET timezone = 'Asia/Tokyo'")
        expression = getattr(MAPPINGS[shape], field).replace("%", "%%")
        for row in rows:
            values = [json.dumps(value) if isinstance(value, dict | list) else value for value in row.values()]
            insert = f"INSERT INTO t ({', '.join(row)}) VALUES ({', '.join(['%s'] * len(row))})"
            found.append(conn.execute(f"{insert} RETURNING ({expression}) AS it", values).fetchone()["it"])
        conn.rollback()
    return found


def test_each_shape_is_recognised_under_any_name_and_its_file_reads_the_same(outside, tmp_path):
    assert set(SHAPES) == set(MAPPINGS)
    for shape in SHAPES:
        create(outside, shape, '"My Notes"', '"App"')
        mapping = examined(outside).facts.mapped.mapping
        assert (mapping.name, mapping.table) == (shape.partition("-")[0], "App.My Notes")
        assert mapping.space == MAPPINGS[shape].space.replace("public.", '"App".')
        (tmp_path / "copy.toml").write_text(files.written(mapping).toml)
        assert vars(examined(outside, tmp_path / "copy.toml").facts.mapped.mapping) == vars(mapping) | {
            "name": "copy.toml"
        }
        outside.sql('DROP SCHEMA "App" CASCADE')


def test_several_candidates_are_listed_and_none_says_what_was_found(outside):
    def refusal(*request):
        [problem] = examined(outside, *request).problems
        return f"{problem.detail} {problem.fix}"

    outside.sql("CREATE TABLE orders (id int PRIMARY KEY, total int)")
    assert all(words in refusal() for words in ("public.orders", "mem0, langgraph", "FILE.toml"))
    assert "(id, vector, payload)" in refusal("mem0")
    assert "the columns id, total" in refusal("mem0", "orders")
    for table in ("notes", "notes_entities", "mem0migrations"):
        create(outside, "mem0", table)
    assert examined(outside).facts.mapped.mapping.table == "public.notes"
    assert "public.notes (mem0)" in refusal("agno")

    create(outside, "agno", "agno_memories", "ai")
    assert all(words in refusal() for words in ("public.notes (mem0), ai.agno_memories (agno)", "--table"))
    assert examined(outside, "agno").facts.mapped.mapping.table == "ai.agno_memories"
    assert examined(outside, None, "AGNO_memories").facts.mapped.mapping.name == "agno"
    assert "a table of agno" in refusal("mem0", "agno_memories")
    assert "Did you mean public.notes?" in refusal(None, "note")


def test_a_collection_may_have_the_name_of_mnestras_table(outside):
    create(outside, "mem0", "memory_items")
    assert outside.json("attach", "--yes")[0]["source"]["name"] == "mem0"


def test_a_mnestra_store_stays_one_beside_another_table(outside):
    outside.sql(Mnestra.schema("017"))
    create(outside, "mem0")
    examination = examined(outside)
    assert examination.facts.mapped is None
    assert [each.status for each in examination.findings if "public.t (mem0)" in each.detail] == ["note"]
    assert examined(outside, "mem0").facts.mapped.mapping.table == "public.t"


OWNERS = {
    "mem0": (("user_id", "agent_id", "run_id"), lambda ids: {"payload": ids}),
    "agno": (("user_id", "team_id", "agent_id"), lambda ids: {"memory": '"x"', **ids}),
    "llamaindex": (("user_id", "session_id"), lambda ids: {"metadata_": ids}),
    "langchain-store": (("user_id", "session_id"), lambda ids: {"langchain_metadata": ids}),
}


@pytest.mark.parametrize("shape", OWNERS)
def test_a_user_is_a_space_and_no_two_owners_share_one(outside, shape):
    create(outside, shape)
    names, row = OWNERS[shape]
    plain = ["alice", "Alice", "user:7", "a@example.com", "😀", "😁", "a\\u0000"]
    assert read(outside, shape, "space", [row(dict.fromkeys(names, user)) for user in plain]) == plain
    assert read(outside, shape, "space", [row({}), row(dict.fromkeys(names, ""))]) == ["default"] * 2

    chance = random.Random(1)
    pieces = ["a", ",", "default", "user=", *(name.replace("_id", "=") for name in names)]
    people = [
        {name: "".join(chance.choices(pieces, k=chance.randint(1, 3))) for name in names if chance.random() < 0.5}
        for _ in range(600)
    ]
    spaces = read(outside, shape, "space", [row(ids) for ids in people])
    # Each space is also tried as a user's id.
    people += [{"user_id": space} for space in set(spaces)]
    spaces = read(outside, shape, "space", [row(ids) for ids in people])
    owners = [ids.get("user_id") or tuple(ids.items()) for ids in people]
    assert len(set(spaces)) == len(set(owners)) == len(set(zip(spaces, owners, strict=True)))


def test_langchain_walls_collections_and_users(outside):
    create(outside, "langchain")
    cases = [
        ("notes", {"user_id": "alice"}, "notes/alice"),
        ("other", {"user_id": "alice"}, "other/alice"),
        ("notes/alice", {}, "notes%2Falice"),
        ("notes", {"session_id": 1}, "notes/session=1"),
        ("notes", {"user_id": "session=1"}, "notes/user=session=1"),
        ("notes", None, "notes"),
        ("default", [], "collection=default"),
    ]
    make = "INSERT INTO langchain_pg_collection VALUES (gen_random_uuid(), %s) RETURNING uuid"
    ids = {name: outside.value(make, [name]) for name in {case[0] for case in cases}}
    rows = [{"collection_id": ids[name], "cmetadata": metadata} for name, metadata, _ in cases]
    assert read(outside, "langchain", "space", [*rows, {"document": "x"}]) == [*(case[2] for case in cases), None]


def test_mem0_dates(outside):
    create(outside, "mem0")
    noon = datetime(2024, 2, 29, 12, tzinfo=UTC)
    good = ["2024-02-29T12:00:00.000000+00:00", "2024-02-29T04:00:00-08:00", "2024-02-29 12:00", "2024-02-29T12:00:00Z"]
    bad = [
        "2023-02-29T12:00:00Z",
        "2024-13-01",
        "0000-01-01",
        "2024-02-29T25:00",
        "2024-02-29T12:00+99",
        "now",
        "",
        7,
        {},
    ]
    dates = read(outside, "mem0", "created_at", [{"payload": {"created_at": each}} for each in good + bad])
    assert dates == [noon] * len(good) + [None] * len(bad)

    today = outside.value("SELECT (now() AT TIME ZONE 'UTC')::date")
    expiries = [str(today - timedelta(1)), str(today + timedelta(1)), None, "2020-02-30", *bad]
    live = read(outside, "mem0", "live", [{"payload": {"expiration_date": each}} for each in expiries])
    assert live == [False] + [True] * (len(expiries) - 1)


def test_langgraph_reads_every_string_and_keeps_the_names_that_say_something(outside):
    create(outside, "langgraph")
    values = {
        '{"text": "One", "project": "p", "n": 1}': "One",
        '{"content": {"likes": ["tea", {"note": "Strong"}], "password": "hunter2"}}': (
            "likes: tea\npassword: hunter2\nStrong"
        ),
        '"Bare"': "Bare",
        "{}": None,
        "null": None,
    }
    rows = [
        {"prefix": prefix, "value": value} for prefix, value in zip(("a.b", "default", *"cde"), values, strict=True)
    ]
    assert read(outside, "langgraph", "text", rows) == list(values.values())
    assert read(outside, "langgraph", "space", rows[:2]) == ["a.b", "namespace=default"]


def test_no_preset_raises_on_odd_json(outside):
    odd = ["null", "[]", '"x"', "7", '{"user_id": {"a": 1}, "project": [], "data": 1, "created_at": ["2024-01-01"]}']
    unreadable = [r'{"user_id": "a", "page": "\u0000 \ud800 \uDC00x \\\u0000"}', '{"n": 1e999999}']
    rows = {
        "mem0": [{"payload": each} for each in [*odd, None]],
        "langgraph": [{"prefix": "p", "value": each} for each in odd],
        "langchain": [{"cmetadata": each} for each in [*odd, None]],
        "agno": [{"memory": each, "created_at": date} for each in odd for date in (None, -(2**63), 2**63 - 1)],
        "llamaindex": [{"metadata_": each} for each in [*odd, None, *unreadable]],
        "langchain-store": [{"langchain_metadata": each} for each in [*odd, None, *unreadable]],
        "langchain-store-users": [{"langchain_metadata": each, "user_id": 7} for each in [*odd, None, *unreadable]],
    }
    for shape in SHAPES:
        create(outside, shape)
        for field in files.given(MAPPINGS[shape]):
            assert len(read(outside, shape, field, rows[shape])) == len(rows[shape])
        if shape in ("llamaindex", "langchain-store", "langchain-store-users"):
            assert read(outside, shape, "space", rows[shape])[-2] == ("7" if "users" in shape else "a")
        outside.sql("DROP TABLE t")


@pytest.mark.parametrize(
    "change", ["ALTER TABLE t ADD tenant_id text", """INSERT INTO t (text, metadata_) VALUES ('x', '{"userId": 1}')"""]
)
def test_an_owner_that_a_preset_does_not_read_takes_a_mapping_file(outside, tmp_path, change):
    create(outside, "llamaindex")
    outside.sql(change)
    [problem] = examined(outside).problems
    assert problem.check == "spaces"
    assert "--print-mapping" in problem.fix
    (tmp_path / "mine.toml").write_text(outside.ok("doctor", "--print-mapping"))
    assert examined(outside, tmp_path / "mine.toml").problems == []
