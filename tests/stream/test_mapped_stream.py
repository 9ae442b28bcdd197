"""A mapped table on the real stream: what Debezium sends for its keys, and what happens to the table itself."""

import asyncio
import json
import subprocess
from uuid import uuid4

import pytest

from rumen.local.programs import POSTGRES
from rumen.source.mapping import Mapping
from rumen.stream.capture.provision import start_capture
from rumen.stream.kafka.topics import Topics
from tests.support.kafka import records
from tests.support.mapped import NOTES, NOTES_TABLE, add_notes, installing, map_table
from tests.support.notes import TIME_ZONES, WEBHOOKS
from tests.support.site import eventually

pytestmark = pytest.mark.usefixtures("kafka")

CITED = """SELECT k.key FROM rumen_insights i JOIN rumen.source_keys k ON k.id = ANY (i.source_memory_ids)
           ORDER BY k.key::text"""


def stream(site):
    """Once the first sweep is over, only a notice can bring a row in."""
    asyncio.run(start_capture(site.settings))
    site.start_worker()
    eventually(
        lambda: site.sql("SELECT 1 FROM rumen.duties WHERE name = 'sweep' AND due_at > now() AND worker IS NULL")
    )


def cites(site, keys):
    eventually(lambda: [row["key"] for row in site.sql(CITED)] == keys, timeout=60)


def dump(site):
    command = [POSTGRES.program("pg_dump"), "--restrict-key=same", site.env["DATABASE_URL"]]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_notices_carry_a_key_of_several_odd_columns_and_nothing_else(bare):
    table = '"My App"."Notes, all"'
    columns = ["Tenant.Name", "n, o", "uid"]
    map_table(
        bare,
        f"""CREATE SCHEMA "My App"; CREATE TABLE {table} (
            "Tenant.Name" varchar(40), "n, o" bigint, uid uuid, body text NOT NULL, embedding vector(3),
            PRIMARY KEY ("Tenant.Name", "n, o", uid))""",
        Mapping("odd.toml", "My App.Notes, all", columns, "body"),
    )
    stream(bare)
    keys = [dict(zip(columns, ('é "a.b"', 2**62 + number, str(uuid4())), strict=True)) for number in range(2)]
    for key, text in zip(keys, WEBHOOKS, strict=False):
        bare.sql(f"INSERT INTO {table} VALUES (%s, %s, %s, %s, '[1,2,3]')", [*key.values(), text])
    eventually(lambda: len(bare.sql(CITED)) == 2)
    assert sorted(bare.json("insights")[0]["source_keys"], key=lambda key: key["n, o"]) == keys

    bare.sql(f'UPDATE {table} SET "n, o" = 7 WHERE "n, o" = %s', [2**62])
    eventually(lambda: sorted(row["key"]["n, o"] for row in bare.sql(CITED)) == [7, 2**62 + 1])
    # Debezium then has the whole of the old row.
    bare.sql(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    bare.sql(f'DELETE FROM {table} WHERE "n, o" = 7')
    eventually(lambda: not bare.sql("SELECT 1 FROM rumen_insights"))

    added = bare.json("remember", WEBHOOKS[2])[0]["id"]
    eventually(lambda: bare.sql("SELECT 1 FROM rumen_insights WHERE %s = ANY (source_memory_ids)", [added]))
    notices = records(bare, [Topics(bare.settings.namespace).source])
    assert [json.loads(each.value)["op"] for each in notices] == ["c", "c", "d", "c", "d"]
    assert not [each for each in records(bare) if b"ebhook" in (each.key or b"") + (each.value or b"")]
    assert "error" not in bare.logs().lower()


def test_a_worker_follows_expiry_a_truncate_and_a_table_made_again_and_a_purge_leaves_no_trace(bare):
    bare.sql(f"CREATE EXTENSION vector; {NOTES_TABLE}")
    before = dump(bare)
    asyncio.run(installing(bare, NOTES))
    stream(bare)
    both = [{"id": 1}, {"id": 2}]
    add_notes(bare, WEBHOOKS[:2], day="2026-03-01")
    cites(bare, both)

    [replayed] = bare.json("replay", "--redo", "--project", "global", "--since", "1h")
    assert replayed["notices"] == 2
    [status] = bare.json("status")
    assert {each["stage"]: each["detail"] for each in status["stages"]}["source"].startswith("public.notes. ")
    assert "route" in [each["stage"] for each in bare.json("lag")]
    [related] = bare.json("related", bare.value("SELECT signal_id FROM rumen.patterns"))
    assert len(related["related"]) == 1

    bare.sql("ALTER TABLE notes RENAME body TO words")
    bare.sql("UPDATE notes SET reads = 1; INSERT INTO notes (words) VALUES ('')")
    eventually(lambda: "no longer fits" in bare.logs())
    status = json.loads(bare.run("status", "--json").stdout)
    [source] = (each for each in status["stages"] if each["stage"] == "source")
    assert (status["healthy"], source["ok"]) == (False, False)
    assert 'column "body" does not exist' in source["detail"]
    cites(bare, both)
    bare.sql("ALTER TABLE notes RENAME words TO body")
    eventually(lambda: bare.value("SELECT count(*) FROM rumen.source_keys") == 3)

    bare.sql("UPDATE notes SET expires_at = now() + interval '2 seconds' WHERE id = 1")
    cites(bare, [])
    bare.sql("TRUNCATE notes RESTART IDENTITY")
    eventually(lambda: not bare.sql("SELECT 1 FROM rumen.documents"))
    add_notes(bare, TIME_ZONES)
    cites(bare, both)

    bare.sql("DROP TABLE notes")
    eventually(lambda: not bare.sql("SELECT 1 FROM rumen.documents"))
    assert "public.notes is not captured, since it does not exist" in bare.run("status", "--json").stdout
    bare.sql(NOTES_TABLE.replace("bigint GENERATED BY DEFAULT AS IDENTITY", "text"))
    bare.sql("INSERT INTO notes (id, body) VALUES ('a', %s)", [WEBHOOKS[0]])
    bare.wait()
    bare.sql("INSERT INTO notes (id, body) VALUES ('b', %s)", [WEBHOOKS[1]])
    cites(bare, [{"id": "a"}, {"id": "b"}])
    assert "error" not in bare.logs().lower()

    bare.close()
    bare.sql(f"DROP TABLE notes; {NOTES_TABLE}")
    bare.ok("detach", "--purge", "--yes")
    assert dump(bare) == before


def test_no_value_in_another_column_stops_the_stream_of_a_partitioned_table(bare):
    values = {
        "timestamptz": ["infinity", "0044-03-15 12:00 BC", "200000-01-01"],
        "timestamp": ["-infinity", "0044-03-15 12:00 BC", "200000-01-01"],
        "date": ["infinity", "0044-03-15 BC", "200000-01-01"],
        "timetz": ["24:00+15:59:59"],
        "interval": ["-178000000 years"],
        "numeric": ["NaN", "Infinity"],
        "money": ["-1234.5"],
        "timestamptz[]": ["{{infinity},{NULL}}"],
        "json": [r'"\u0000"'],
        "tsvector": ["a b"],
        "halfvec": ["[1,2]"],
        "sparsevec": ["{}/3"],
        "point": ["(NaN,1)"],
    }
    columns = "".join(f', "{name}" {name}' for name in values)
    table = f"""CREATE TABLE notes (id serial PRIMARY KEY, body text{columns}) PARTITION BY HASH (id);
                CREATE TABLE part PARTITION OF notes FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""
    map_table(bare, table, Mapping("notes.toml", "public.notes", ["id"], "body"))
    stream(bare)
    odd = [(name, value) for name in values for value in values[name]]
    for name, value in odd:
        bare.sql(f'INSERT INTO notes ("{name}") VALUES (%s)', [value])
    add_notes(bare, WEBHOOKS[:2])
    cites(bare, [{"id": len(odd) + 1}, {"id": len(odd) + 2}])
    assert len(records(bare, [Topics(bare.settings.namespace).source])) == len(odd) + 2
